/// A case-sensitive pattern in which `*` matches any run of characters and nothing else is special.
#[derive(Debug)]
pub enum Glob {
    Exact(String),
    Wild { start: String, middle: Vec<String>, end: String },
}

impl Glob {
    pub fn new(pattern: &str) -> Self {
        let mut pieces = pattern.split('*').map(str::to_owned);
        let start = pieces.next().unwrap_or_default();
        match pieces.next_back() {
            None => Self::Exact(start),
            Some(end) => Self::Wild { start, middle: pieces.collect(), end },
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Exact(exact) => exact == text,
            Self::Wild { start, middle, end } => text
                .strip_prefix(start)
                .and_then(|rest| rest.strip_suffix(end))
                .and_then(|rest| middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
                .is_some(),
        }
    }
}
