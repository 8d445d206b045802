use url::Url;

use crate::checked::checked_string;
use crate::clip;

checked_string!(
    /// An `http` or `https` URL, with no user name or password in it.
    #[schema(value_type = String, pattern = "^https?://", examples("https://tools.example.com"))]
    WebUrl,
    check
);

impl WebUrl {
    pub fn url(&self) -> Url {
        Url::parse(&self.0).expect("a URL is checked when it is made")
    }

    /// The URL as written, ready to have a path appended.
    pub fn without_trailing_slash(&self) -> &str {
        self.0.trim_end_matches('/')
    }

    pub fn same_origin(&self, other: &Self) -> bool {
        self.url().origin() == other.url().origin()
    }
}

fn check(text: &str) -> Result<(), String> {
    let problem = match Url::parse(text) {
        // The text is not repeated here, since it holds a secret.
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            return Err("a URL may not hold a user name or password: use `credential`".into());
        }
        _ if !text.starts_with("http://") && !text.starts_with("https://") => {
            "it must start with http:// or https://".into()
        }
        _ if text.contains(char::is_whitespace) => "it holds white space".into(),
        Ok(url) if url.fragment().is_some() => "it may not have a #fragment".into(),
        Ok(url) => match url.as_str().parse::<http::Uri>() {
            Ok(_) => return Ok(()),
            Err(error) => error.to_string(),
        },
        Err(error) => error.to_string(),
    };
    Err(format!("`{}` is not a usable URL: {problem}", clip(text, 120)))
}
