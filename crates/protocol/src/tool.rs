use crate::Era;
use crate::entry::is_null_for_absent;
use crate::json::{ObjectWriter, RawObject, quote};

const MAX_NAME_BYTES: usize = 256;

/// A tool as its backend describes it, repaired where a strict client would refuse the whole list for it.
#[derive(Debug)]
pub struct ToolDefinition {
    name: String,
    /// A JSON object: every member but `name`.
    members: String,
    /// The same without an `outputSchema` that the session era can't express.
    session_members: Option<String>,
}

impl ToolDefinition {
    pub fn parse(json: &str) -> Result<Self, String> {
        let tool = RawObject::parse(json).map_err(|error| error.to_string())?;
        let name = tool.string("name").ok_or("it has no `name`")?.into_owned();
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || name.contains(char::is_control) {
            return Err(format!("its name must be 1 to {MAX_NAME_BYTES} bytes, with no control character"));
        }
        let input = tool.object("inputSchema").map_err(|error| format!("inputSchema: {error}"))?;
        if input.get("type").is_some() && !is_object_schema(&input) {
            return Err("inputSchema must have `type: object`".into());
        }
        let input = object_schema(&input).map_err(|error| format!("inputSchema: {error}"))?;
        let output = tool.object("outputSchema").map_err(|error| format!("outputSchema: {error}"))?;
        let portable_output = is_object_schema(&output)
            .then(|| object_schema(&output).map_err(|error| format!("outputSchema: {error}")))
            .transpose()?;

        let members = |output: Option<&str>| {
            let mut writer = ObjectWriter::new();
            for (key, json) in tool.iter() {
                match (key, json) {
                    ("name" | "inputSchema" | "outputSchema", _) => {}
                    _ if is_null_for_absent(key, json) => {}
                    _ => _ = writer.raw(key, json),
                }
            }
            writer.raw("inputSchema", &input);
            if let Some(output) = output {
                writer.raw("outputSchema", output);
            }
            writer.finish()
        };
        let (members, session_members) = match (&portable_output, tool.get("outputSchema")) {
            (None, Some(output)) if output != "null" => (members(Some(output)), Some(members(None))),
            (output, _) => (members(output.as_deref()), None),
        };
        Ok(Self { name, members, session_members })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The JSON text of the input schema.
    pub fn input_schema(&self) -> &str {
        self.members().get("inputSchema").unwrap_or("false")
    }

    /// Every member but `name`.
    pub fn members(&self) -> RawObject<'_> {
        RawObject::parse(&self.members).unwrap_or_default()
    }

    /// About how many bytes it takes in a list, without its name.
    pub fn size(&self) -> usize {
        self.members.len() + r#""name":"","#.len()
    }

    /// Appends the definition to a `tools/list`, under `name`.
    pub fn write(&self, list: &mut String, name: &str, era: Era) {
        let members = match (era, &self.session_members) {
            (Era::Session, Some(members)) => members,
            _ => &self.members,
        };
        list.extend([r#"{"name":"#, &quote(name), ",", &members[1..]]);
    }
}

fn is_object_schema(schema: &RawObject<'_>) -> bool {
    schema.string("type").as_deref() == Some("object")
}

/// The same schema with its type stated, and `true` and `false` properties spelled as objects.
fn object_schema(schema: &RawObject<'_>) -> serde_json::Result<String> {
    let mut writer = ObjectWriter::new();
    if schema.get("type").is_none() {
        writer.string("type", "object");
    }
    for (key, json) in schema.iter() {
        match (key, json) {
            ("properties" | "required", "null") => {}
            ("properties", _) => {
                let mut properties = ObjectWriter::new();
                for (name, property) in RawObject::parse(json)?.iter() {
                    let property = match property {
                        "true" => "{}",
                        "false" => r#"{"not":{}}"#,
                        other => other,
                    };
                    properties.raw(name, property);
                }
                writer.raw(key, &properties.finish());
            }
            _ => _ = writer.raw(key, json),
        }
    }
    Ok(writer.finish())
}
