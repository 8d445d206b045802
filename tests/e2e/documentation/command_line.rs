//! `command-line.md`, from the help of every command.

use super::markdown::{anchor, assert_page_current, one_line, table};
use crate::support::*;

const INTRODUCTION: &str = "# Commands and flags

This page lists every `toolgate` command with its arguments and flags, as `--help` prints them.
[The command line](cli.md) explains logging in, a tool's flags, the output and the exit codes.
";

/// Groups of flags that several commands have, which the page lists once.
const SHARED: [(&str, &str); 2] = [("Connection:", "Connection flags"), ("Filters:", "Filter flags")];

#[derive(Default)]
struct Reference {
    commands: String,
    /// The flags of each of [`SHARED`].
    shared: [Option<String>; 2],
    examples: Vec<String>,
}

impl Reference {
    /// Adds the section of one command, and returns its subcommands.
    fn add(&mut self, command: &str, help: &str) -> Vec<String> {
        let (about, rest) = help.split_once("\n\nUsage:").unwrap();
        let (mut own, mut notes, mut listed) = (Vec::new(), String::new(), Vec::new());
        let rest = format!("Usage:{rest}");
        for part in rest.trim_end().split("\n\n") {
            let (title, body) = part.split_once('\n').unwrap_or((part, ""));
            if title == "Commands:" {
                let entries = body.lines().map(|line| line.trim().split_once(' ').unwrap());
                listed.extend(
                    entries
                        .filter(|(name, _)| *name != "help")
                        .map(|(name, about)| (format!("{command} {name}"), about)),
                );
            } else if let Some(index) = SHARED.iter().position(|(shared, _)| *shared == title)
                && one_line(self.shared[index].get_or_insert_with(|| body.into())) == one_line(body)
            {
                let name = SHARED[index].1;
                notes +=
                    &format!("\nThe command also takes the [{}](#{}).\n", name.to_lowercase(), anchor(name));
            } else {
                let lines =
                    part.lines().map(str::trim_end).filter(|line| one_line(line) != "-h, --help Print help");
                own.push(Vec::from_iter(lines).join("\n"));
            }
            if title == "Examples:" {
                self.examples.extend(
                    body.lines().filter_map(|line| line.strip_prefix("  toolgate ")).map(str::to_owned),
                );
            }
        }
        own.retain(|part| part != "Options:");
        let level = "#".repeat(command.split(' ').count().max(2));
        let about = about.trim_end_matches('.');
        self.commands +=
            &format!("\n{level} {command}\n\n{about}.\n\n```text\n{}\n```\n{notes}", own.join("\n\n"));
        if !listed.is_empty() {
            let rows = listed
                .iter()
                .map(|(name, about)| vec![format!("[`{name}`](#{})", anchor(name)), (*about).into()]);
            self.commands += &format!("\n{}", table(&["Command", "What it does"], rows));
        }
        listed.into_iter().map(|(name, _)| name).collect()
    }
}

/// The arguments and flags that `help` lists with no words on what they are.
fn undescribed(help: &str) -> Vec<String> {
    let mut entries: Vec<(&str, String)> = Vec::new();
    let listed = help.split_once("\n\nUsage:").unwrap().1.lines().filter(|line| line.starts_with("  "));
    for line in listed {
        let (text, is_indented) = (line.trim(), line.starts_with("        "));
        if !is_indented && text.starts_with(['<', '[', '-']) {
            let (name, about) = text.split_once("  ").unwrap_or((text, ""));
            entries.push((name, about.trim().into()));
        } else if let Some((_, about)) =
            entries.last_mut().filter(|(_, about)| is_indented && about.is_empty())
        {
            *about = text.into();
        }
    }
    entries.retain(|(_, about)| about.is_empty() || about.starts_with('[') || about == "Possible values:");
    entries.into_iter().map(|(name, _)| name.into()).collect()
}

async fn help_of(setup: &Setup, words: &[&str]) -> String {
    setup.run(&[words, &["--help"]].concat()).await.success()
}

#[tokio::test]
async fn the_page_of_commands_is_current_and_its_examples_parse() {
    let (setup, mut reference) = (Setup::new("").await, Reference::default());
    let mut pending = vec!["toolgate".to_owned()];
    while let Some(command) = pending.pop() {
        let words = Vec::from_iter(command.split(' ').skip(1));
        let help = help_of(&setup, &words).await;
        assert_eq!(undescribed(&help), [""; 0], "`{command}` has arguments with no help");
        if words.len() == 1 {
            assert_contains(&help, &format!("Examples:\n  {command}"));
        }
        pending.extend(reference.add(&command, &help).into_iter().rev());
    }
    let mut page = INTRODUCTION.to_owned() + &reference.commands;
    for ((_, heading), flags) in SHARED.iter().zip(reference.shared) {
        page += &format!("\n## {heading}\n\n```text\n{}\n```\n", flags.unwrap());
    }
    assert_page_current("command-line.md", "the doc comments of the commands", &page);

    // Help comes after the words are read, and before anything is done. A tool's flags are not ours to read.
    for example in reference.examples.iter().filter(|example| !example.starts_with("call")) {
        let words = example.split(['<', '>']).next().unwrap().split_whitespace();
        help_of(&setup, &Vec::from_iter(words)).await;
    }
}
