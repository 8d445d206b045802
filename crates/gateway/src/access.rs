use model::{Item, ItemKind};
use percent_encoding::percent_decode_str;
use policy::{Access, Permit, Refusal};

/// The one decision behind listing, calling and notifying. A server may decode a URI and resolve `..` in
/// it, so a resource must be allowed however it is read.
pub(crate) fn decide<'a>(
    access: &Access<'a>,
    server: &'a str,
    item: Item<'a>,
) -> Result<Permit<'a>, Refusal<'a>> {
    if item.kind == ItemKind::Resource {
        let decoded = percent_decode_str(item.name).decode_utf8_lossy();
        if decoded.split(['/', '\\', '?', '#']).any(|segment| segment == "." || segment == "..")
            || decoded.contains(char::is_control)
        {
            return Err(Refusal::NotAllowed);
        }
        if let Some(refusal) = access.denial(server, item.kind.named(&decoded.replace('\\', "/"))) {
            return Err(refusal);
        }
    }
    access.decide(server, item)
}
