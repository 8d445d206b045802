//! Queries that are, or nearly are, a tool's name, title or summary.

use serde_json::json;

use crate::{Document, KeywordIndex, Vectors, rank};

const TASK: &str =
    "Get a task\n\nReturns the whole record of one item, with each field that the caller may see.";
/// The tools that say "task" and "project" most often are not the ones that get a task or a project.
const TOOLS: [(&str, &str); 16] = [
    ("getTasksForTask", "Get a task's subtasks\n\nGets the tasks of a task, as a task list."),
    ("getTasks", "Get tasks\n\nGets tasks. Filter the tasks by project to get a project's tasks."),
    ("op1", TASK),
    ("getProjects", "Get projects\n\nGets the projects, project by project."),
    ("op2", "Get a project"),
    ("op3", "Add a user to a team"),
    ("op4", "Add a team to a user"),
    ("op5", "Deprecated. Delete a task\n\nIt stays in the bin for a month."),
    ("deleteTaskTag", "Delete a task's tag\n\nDeletes a tag from a task."),
    ("op6", "<p>Retrieves an <code>IpAddress</code> record. It may be stale.</p>"),
    ("getRecord", "Retrieves a record"),
    ("op7", "\n  Archive a board\n  Args: the board, and who is told\n"),
    ("archiveBoardCard", "Archive a board card"),
    ("op8", "查询天气。支持所有城市"),
    ("op9", "查询天气预警"),
    ("who_am_i", "Describes the caller"),
];

fn document(server: &str, (name, description): (&str, &str)) -> Document {
    Document::new(server, None, &json!({"name": name, "description": description}).to_string())
}

fn catalog() -> Vec<Document> {
    TOOLS.map(|tool| document("work", tool)).into()
}

fn first(documents: &[Document], query: &str) -> Option<usize> {
    rank(&KeywordIndex::new(documents), query, None, |_| true, 1).pop()
}

#[test]
fn a_heading_comes_first_whatever_the_model_says() {
    let index = KeywordIndex::new(&catalog());
    for (query, expected) in [
        ("Get a task", "op1"),
        ("  GET A TASK? ", "op1"),
        ("get task", "op1"),
        ("get a project", "op2"),
        ("get the project", "op2"),
        ("get projects", "getProjects"),
        ("Add a user to a team", "op3"),
        ("add a team to a user.", "op4"),
        ("Delete a task", "op5"),
        ("retrieves an ip address record", "op6"),
        ("Archive a board", "op7"),
        ("查询天气", "op8"),
        ("get_tasks_for_task", "getTasksForTask"),
        ("Who am I?", "who_am_i"),
    ] {
        let expected = TOOLS.iter().position(|(name, _)| *name == expected).unwrap();
        assert_eq!(rank(&index, query, None, |_| true, 1), [expected], "{query}");

        let mut rows = [&[1.0, 0.0][..]; TOOLS.len()];
        rows[expected] = &[0.0, 1.0];
        let vectors = Vectors::new(&rows).unwrap();
        let meaning = Some((&vectors, &[1.0, 0.0][..]));
        assert_eq!(rank(&index, query, meaning, |_| true, 1), [expected], "{query}");
        assert!(!rank(&index, query, meaning, |document| document != expected, 99).contains(&expected));
    }
}

#[test]
fn a_small_variation_finds_the_same_tool() {
    let documents = catalog();
    for (query, expected) in [
        ("gets a task", "op1"),
        ("how do I get a task", "op1"),
        ("work: get a task", "op1"),
        ("fetch a task", "op1"),
        ("get a tsak", "op1"),
        ("get a projet", "op2"),
        ("get a prpject", "op2"),
        ("add user to team", "op3"),
        ("add team to user", "op4"),
        ("remove a task", "op5"),
        ("retrieve ipaddress record", "op6"),
    ] {
        assert_eq!(first(&documents, query).map(|found| TOOLS[found].0), Some(expected), "{query}");
    }
}

#[test]
fn a_name_beats_a_summary_which_beats_an_opening() {
    let titled = json!({"name": "c", "title": "Find files", "description": "Walks a folder"});
    let documents = [
        document("s", ("a", "Find files. Finds files by a file's name.")),
        document("s", ("find_files", "Finds files")),
        Document::new("s", None, &titled.to_string()),
    ];
    let index = KeywordIndex::new(&documents);
    assert_eq!(rank(&index, "find files", None, |_| true, 3), [2, 1, 0]);
    assert_eq!(rank(&index, "find_files", None, |_| true, 3), [1, 2, 0]);
}

#[test]
fn tools_that_share_a_summary_all_come_before_the_rest() {
    let mut documents = catalog();
    documents.push(document("home", ("op1", TASK)));
    let mut found = rank(&KeywordIndex::new(&documents), "get a task", None, |_| true, 2);
    found.sort_unstable();
    assert_eq!(found, [2, TOOLS.len()]);
    assert_eq!(first(&documents, "get a task in home"), Some(TOOLS.len()));
}

#[test]
fn an_altered_name_and_a_skill_are_found_too() {
    let mut documents = catalog();
    documents.push(document("work", ("tasks.get", "")).exposed_as("work__tasks_get_0a1b2c3d"));
    documents.push(Document::of_skill("triage", "Get the tasks. Then sort them.", "inbox"));
    assert_eq!(first(&documents, "work__tasks_get_0a1b2c3d"), Some(TOOLS.len()));
    assert_eq!(first(&documents, "get the tasks"), Some(TOOLS.len() + 1));
}

#[test]
fn a_word_is_mended_only_into_a_heading() {
    let documents = catalog();
    for query in ["projet", "overdue projet budget", "?!", "é é"] {
        assert_eq!(first(&documents, query), None, "{query}");
    }
}

#[test]
fn hidden_tools_have_no_effect_on_spelling() {
    let documents = [("a", "Close a board"), ("b", "Close a broad"), ("c", "Close a file, or close all")];
    let documents = documents.map(|tool| document("s", tool));
    let index = KeywordIndex::new(&documents);
    for hidden in 0..documents.len() {
        let shown: Vec<_> = (0..documents.len()).filter(|document| *document != hidden).collect();
        let own: Vec<_> = shown.iter().map(|&document| documents[document].clone()).collect();
        for query in ["close a broad", "close a boad", "clsoe a borad"] {
            let alone = rank(&KeywordIndex::new(&own), query, None, |_| true, 9);
            let among = rank(&index, query, None, |document| document != hidden, 9);
            assert_eq!(among, alone.into_iter().map(|document| shown[document]).collect::<Vec<_>>());
        }
    }
}
