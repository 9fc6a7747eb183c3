//! The records of JSON and XML documents.

use serde_json::json;

use super::{
    assert_all_read_alike,
    ledger::{Ledger, gist},
    names, notes, profile,
};
use crate::site::{FEED, Site, alarms, assert_fails, date, items};

#[test]
fn json_records_are_found_under_any_key_at_any_depth() {
    assert_all_read_alike(&[3, 12, 300], |ledger| {
        let records = ledger.json();
        let columns = json!((0..400).map(|n| json!({"name": n, "type": "text"})).collect::<Vec<_>>());
        vec![
            format!(r#"{{"orders":{records}}}"#),
            format!(r#"{{"vendor":"acme","made":"2026-01-05","orders":{records}}}"#),
            format!(r#"{{"batch_id":7,"orders":{records},"errors":[]}}"#),
            format!("{{\n\"report\": {{\"title\": \"x\", \"body\": {{\"orders\": {records}}}}}\n}}\n"),
            format!(r#"{{"data":{{"shop":{{"orders":{records}}}}}}}"#),
            format!(r#"{{"reports":[{{"title":"x","orders":{records}}}]}}"#),
            format!(r#"{{"results":[{{"title":"x","rows":{records}}}]}}"#),
            format!(r#"{{"columns":{columns},"sales":{records}}}"#),
            format!(r#"{{"terms":"{}","ids":[{}1],"sales":{records}}}"#, "x".repeat(100_000), "1,".repeat(50_000)),
        ]
    });
    assert_all_read_alike(&[12], |ledger| {
        vec![format!(r#"{{"logo":"{}","sales":{}}}"#, "x".repeat(17 << 20), ledger.json())]
    });
}

#[test]
fn rival_arrays_name_the_setting_that_decides() {
    let document = format!(r#"{{"report":{{"sales":{},"refunds":{}}}}}"#, Ledger::of(9).json(), Ledger::of(5).json());
    let guessed = profile(&document, "");
    assert!(
        guessed["rows"] == 9 && notes(&guessed).contains("report.refunds") && notes(&guessed).contains("read.records")
    );
    for path in ["report.refunds", "refunds", "$.report.refunds[*]"] {
        let found = profile(&document, &format!("--records {path}"));
        assert_eq!((&found["rows"], notes(&found)), (&json!(5), String::new()), "{path}");
    }
    assert_fails(
        &Site::new("").pipe("profile - --records orders", &document),
        r#"only under "report.sales" and "report.refunds""#,
    );
    assert_eq!(profile(&format!("{document}\n{document}\n"), "--records report.sales")["rows"], 18);
    assert_eq!(profile(r#"{"sales":{"sale":{"a":1,"b":2}}}"#, "--records sales.sale")["columns"][1]["max"], 2);
    let order = profile(r#"{"id":7,"site":"Kiel","lines":[{"a":1},{"a":2}]}"#, "");
    assert!(order["rows"] == 1 && notes(&order).contains("read.records"));
}

#[test]
fn one_record_with_a_list_stays_one_and_rows_of_cells_are_refused() {
    let visits = json!(vec![json!({"day": 1, "n": 2}); 25]);
    for record in [
        json!([{"id": 1, "visits": visits}]),
        json!({"order_no": "A1", "date": "2026-01-05", "lines": [{"n": 1, "p": 2}, {"n": 2, "p": 2}, {"n": 3, "p": 2}]}),
        json!({"user": "A1", "score": 3, "events": []}),
        json!({"name": "Acme", "city": "Ulm", "contacts": [{"n": "a", "p": 1}, {"n": "b", "p": 2}]}),
    ] {
        assert_eq!(profile(&record.to_string(), "")["rows"], 1, "{record}");
    }
    assert!(notes(&profile(&json!({"data": [], "visits": visits}).to_string(), "")).contains("read.records"));
    assert_fails(&Site::new("").pipe("profile -", r#"{"columns":["a","b"],"data":[[1,2],[3,4]]}"#), "arrays of cells");
    let nil = profile("<r xmlns:i='x'><x><a>1</a><b i:nil='true'/></x><x><a>2</a><b>3</b></x></r>", "");
    assert_eq!((names(&nil), &nil["columns"][1]["nulls"]), (vec!["a", "b"], &json!(1)));
}

#[test]
fn the_element_that_repeats_is_the_row() {
    assert_all_read_alike(&[1, 3, 12, 300], |ledger| {
        let prefixed = ledger.xml("Entry").replace('<', "<s:").replace("<s:/", "</s:");
        vec![
            format!("<sales>{}</sales>", ledger.xml("sale")),
            format!(
                "<?xml version=\"1.0\"?>\n<!-- daily -->\n<Doc><Head><Id>7</Id></Head><Body><Fee>1</Fee><Fee>2</Fee>{}</Body></Doc>",
                ledger.xml("Entry")
            ),
            format!("<!DOCTYPE d [<!ENTITY a \"b\">]><s:d xmlns:s=\"urn:x\">{prefixed}</s:d>"),
            format!("<table>{}</table>", ledger.xml("row").replace("Kiel", "<![CDATA[Kiel]]>").replace('ã', "&#227;")),
        ]
    });
    assert_all_read_alike(&[12], |ledger| {
        vec![format!("<Reports><Report id='1'>{}</Report></Reports>", ledger.xml("Sale"))]
    });
    let orders: String =
        (1..=4).map(|id| format!("<order id='{id}'><id>x</id><line>a</line><line>b</line><note/></order>")).collect();
    let found = profile(&format!("<orders>{orders}</orders>"), "");
    assert_eq!((&found["rows"], names(&found)), (&json!(4), vec!["id", "id_2", "line", "note"]));
    assert_eq!(
        json!([found["columns"][2]["values"][0]["value"], found["columns"][3]["nulls"]]),
        json!([r#"["a","b"]"#, 4])
    );
    assert_eq!(profile(&format!("<orders>{orders}</orders>"), "--records order/line")["rows"], 8);
    let latin_2 = encoding_rs::ISO_8859_2
        .encode("<?xml version='1.0' encoding='ISO-8859-2'?><a><b c='Łódź'/><b c='Łódź'/></a>")
        .0;
    assert_eq!(
        Site::new("").pipe("profile - --format json", latin_2).json()["columns"][0]["values"][0]["value"],
        "Łódź"
    );
}

fn statement(entries: usize) -> String {
    let balance = "<Bal><Tp><CdOrPrtry><Cd>OPBD</Cd></CdOrPrtry></Tp><Amt Ccy=\"EUR\">10.00</Amt><CdtDbtInd>CRDT</CdtDbtInd></Bal>";
    let entry = |n| {
        format!(
            "<Ntry><Amt Ccy=\"EUR\">{n}.50</Amt><CdtDbtInd>DBIT</CdtDbtInd><BookgDt><Dt>2026-01-05</Dt></BookgDt></Ntry>"
        )
    };
    let stmt = format!("<Stmt><Id>1</Id>{}{}</Stmt>", balance.repeat(4), (1..=entries).map(entry).collect::<String>());
    format!(
        "<Document xmlns=\"urn:iso:std:iso:20022:tech:xsd:camt.053.001.02\"><BkToCstmrStmt><GrpHdr/>{stmt}{stmt}</BkToCstmrStmt></Document>"
    )
}

#[test]
fn a_bank_statement_gives_its_entries_however_few() {
    assert_eq!([0, 1, 5].map(|entries| profile(&statement(entries), "")["rows"].clone()), [0, 2, 10]);
    let found = profile(&statement(5), "");
    assert_eq!(
        (names(&found), &found["columns"][1]["max"]),
        (vec!["Amt.Ccy", "Amt", "CdtDbtInd", "BookgDt.Dt"], &json!(5.5))
    );
}

#[test]
fn no_entity_is_expanded_and_pages_are_refused() {
    let site = Site::new("");
    site.write("secret.txt", "hidden");
    let entities = "<!ENTITY a 'xxxx'><!ENTITY b '&a;&a;'><!ENTITY f SYSTEM 'secret.txt'>";
    let found = site
        .pipe(
            "profile - --format json",
            format!("<!DOCTYPE r [{entities}]><r>{}</r>", "<x k='&b;'><v>&f; &amp;</v></x>".repeat(2)),
        )
        .json();
    assert_eq!([0, 1].map(|at| found["columns"][at]["values"][0]["value"].clone()), ["&b;", "&f; &"]);
    for (content, cause) in [
        ("<!DOCTYPE html><html><body><ul><li>a</li><li>b</li></ul></body></html>".to_owned(), "HTML"),
        ("<?xml version='1.0'?><html xmlns='http://www.w3.org/1999/xhtml'><p>a</p><p>b</p></html>".to_owned(), "HTML"),
        ("<div><input name='user'/><input name='password'/></div>".to_owned(), "HTML"),
        ("<Error><Code>AccessDenied</Code><Message>No</Message></Error>".to_owned(), "read.records"),
        (format!("<sales>{}", Ledger::of(3).xml("sale")), "incomplete"),
        ("<a><b>1</c><b>2</b></a>".to_owned(), "not well formed"),
        ("<a>".repeat(100) + "</a>", "limit of 64"),
        (format!("<a><b>1</b><b>{}</b></a>", "x".repeat(17 << 20)), "limit of 16 MiB"),
    ] {
        assert_fails(&site.pipe("profile -", content), cause);
    }
    assert_eq!(names(&profile("<DATE>,<OPEN>\n2026-01-05,1.5\n", "")), ["<DATE>", "<OPEN>"]);
    assert_eq!(gist(&profile("<DATE>\n2026-01-05\n", ""))[0], 1);
}

#[test]
fn a_day_with_few_records_or_none_is_read_as_the_days_before() {
    let fees = "<Fee><Kind>a</Kind><Net>1</Net><Tax>1</Tax></Fee>".repeat(3);
    let forms: [&dyn Fn(&Ledger) -> String; 3] = [
        &|ledger| format!("<Doc>{fees}{}</Doc>", ledger.xml("Sale")),
        &|ledger| format!(r#"{{"id":1,"sites":[{{"a":1}},{{"a":2}},{{"a":3}}],"sales":{}}}"#, ledger.json()),
        &|ledger| {
            format!(
                "CH,doc,posted,site name,units,net\n{}SF,{}\n",
                ledger.rows(|row| format!("SB,{}", row.join(","))),
                ledger.0.len()
            )
        },
    ];
    for form in forms {
        let site = Site::new(FEED);
        (0..7).for_each(|day| site.write(&format!("in/{}.csv", date(day)), form(&Ledger::on(day, 40 + day as usize))));
        site.pass(6);
        site.run("baseline approve feed --by ops");
        for rows in [0, 1] {
            let report = site
                .pipe(&format!("check feed - --date {} --dry-run --format json", date(7)), form(&Ledger::on(7, rows)))
                .json();
            assert_eq!((&report["rows"], alarms(&report)), (&json!(rows), vec!["volume".to_owned()]), "{report}");
            assert_eq!(items(&report["findings"]).len(), 1, "{report}");
        }
    }
}
