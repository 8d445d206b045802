//! What the detectors find, what they find wrongly, and how fast they are.
//!
//! `cargo bench -p inspection -- DATA_FOLDER [--list]`. The folder has `personal-data/texts.jsonl`, whose lines have a
//! `text` and its labelled `spans`, and gzipped API descriptions in `openapi/`. `--list` also prints each miss and
//! each distinct finding in the descriptions, to be judged by reading.

mod accuracy;
mod data;
mod ordinary;
mod speed;

use std::error::Error;
use std::path::Path;

use inspection::{Detector, Scanner};

/// As in the gateway.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Outcome {
    let Some(folder) = std::env::args().skip(1).find(|argument| !argument.starts_with("--")) else {
        println!("usage: cargo bench -p inspection -- DATA_FOLDER [--list]");
        return Ok(());
    };
    let lists = std::env::args().any(|argument| argument == "--list");
    let texts = data::labelled_texts(Path::new(&folder))?;
    let descriptions = data::api_descriptions(Path::new(&folder))?;
    let scanner = Scanner::new(Detector::EACH, &[])?;
    accuracy::on_labelled_texts(&scanner, &texts, lists)?;
    accuracy::on_ordinary_values(&scanner)?;
    accuracy::on_api_descriptions(&scanner, &descriptions, lists)?;
    speed::measure(&texts, &descriptions)
}
