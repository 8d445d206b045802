use serde_json::json;

use crate::{Document, KeywordIndex, Vectors, rank};

fn catalog() -> Vec<Document> {
    let unit =
        json!({"properties": {"unit": {"anyOf": [{"enum": ["celsius"]}], "description": "The scale"}}});
    [
        ("git", json!({"name": "createIssue", "description": "Opens a ticket. To find one, use list."})),
        ("git", json!({"name": "list_issues", "description": "Lists the issues of a repository"})),
        ("git", json!({"name": "list", "description": "Shows branches"})),
        ("sky", json!({"name": "forecast", "description": "查询城市天气", "inputSchema": unit})),
        ("sky", json!({"name": "list", "title": "Stations"})),
        ("sky", json!({"name": "about", "description": 7, "inputSchema": []})),
    ]
    .map(|(server, tool)| {
        Document::new(server, (server == "git").then_some("Source code"), &tool.to_string())
    })
    .into()
}

#[test]
fn keywords_find_the_tool() {
    let index = KeywordIndex::new(&catalog());
    for (query, expected) in [
        ("creating an issue", &[0, 1][..]),
        ("repositories", &[1]),
        ("北京的天气", &[3]),
        ("celsius", &[3]),
        ("scale", &[3]),
        ("station", &[4]),
        ("source", &[0, 1, 2]),
        ("about", &[5]),
        ("nothing of the kind", &[]),
        (" ", &[]),
    ] {
        assert_eq!(rank(&index, query, None, |_| true, 5), expected, "{query}");
    }
    assert!(rank(&index, "list", None, |_| true, 0).is_empty());
    assert!(rank(&index, &"天".repeat(100_000), None, |_| true, usize::MAX).contains(&3));
    assert!(rank(&KeywordIndex::new(&[]), "list", None, |_| true, 5).is_empty());
}

fn vectors(documents: &[usize]) -> Vectors {
    let rows = [[1.0, 0.0], [0.9, 0.1], [0.7, 0.3], [0.0, 1.0], [0.2, 0.8], [-1.0, 0.0]];
    Vectors::new(&documents.iter().map(|&document| &rows[document][..]).collect::<Vec<_>>()).unwrap()
}

#[test]
fn an_exact_name_comes_first_unless_hidden() {
    let (index, vectors) = (KeywordIndex::new(&catalog()), vectors(&[0, 1, 2, 3, 4, 5]));
    for (query, expected) in [("sky__list", 4), ("sky/list", 4), (" Forecast ", 3), ("about", 5)] {
        let meaning = Some((&vectors, &[1.0, 0.0][..]));
        assert_eq!(rank(&index, query, meaning, |_| true, 1), [expected]);
        assert!(!rank(&index, query, meaning, |document| document != expected, 9).contains(&expected));
    }
}

#[test]
fn meaning_finds_what_keywords_miss() {
    let (index, all) = (KeywordIndex::new(&catalog()), vectors(&[0, 1, 2, 3, 4, 5]));
    assert_eq!(rank(&index, "rain", Some((&all, &[0.0, 1.0])), |_| true, 2), [3, 4]);
    assert_eq!(rank(&index, "rain", Some((&all, &[0.0, 1.0])), |document| document == 3, 2), [3]);
    for unfit in [(&all, &[1.0][..]), (&all, &[f32::NAN, 0.0]), (&vectors(&[0]), &[1.0, 0.0])] {
        assert_eq!(rank(&index, "celsius", Some(unfit), |_| true, 5), [3]);
    }
    assert!(Vectors::new(&[&[1.0], &[1.0, 2.0]]).is_err());
    assert!(Vectors::new(&[&[f32::INFINITY]]).is_err());
}

#[test]
fn hidden_tools_have_no_effect() {
    let documents = catalog();
    let (index, all) = (KeywordIndex::new(&documents), vectors(&[0, 1, 2, 3, 4, 5]));
    for mask in 0..1 << documents.len() {
        let shown: Vec<_> = (0..documents.len()).filter(|document| mask >> document & 1 == 1).collect();
        let own: Vec<_> = shown.iter().map(|&document| documents[document].clone()).collect();
        let (own_index, own_vectors) = (KeywordIndex::new(&own), vectors(&shown));
        for (query, vector) in [("list issues sky", &[][..]), ("list git forecast", &[0.5, 0.6])] {
            let alone = rank(&own_index, query, Some((&own_vectors, vector)), |_| true, 9);
            let among = rank(&index, query, Some((&all, vector)), |document| shown.contains(&document), 9);
            assert_eq!(among, alone.into_iter().map(|document| shown[document]).collect::<Vec<_>>());
        }
    }
}

#[test]
fn the_embedding_text_is_short_prose() {
    assert_eq!(catalog()[1].embedding_text(), "git list issues: Lists the issues of a repository");
    let long = json!({"name": "a", "description": "é".repeat(100_000)}).to_string();
    assert!(Document::new("s", None, &long).embedding_text().len() <= 1024);
    assert_eq!(Document::new("s", None, "not JSON").embedding_text(), "s :");
}
