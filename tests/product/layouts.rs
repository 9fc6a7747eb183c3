//! Reports with furniture, fixed width, XML and JSON give the plain table's profile.

mod documents;
pub mod ledger;

use ledger::{Ledger, NAMES, bars, commas, gist, padded, ruler};
use serde_json::{Value, json};

use crate::site::{Site, assert_fails, items, text};

fn profile(content: &str, flags: &str) -> Value {
    Site::new("").pipe(format!("profile - --format json {flags}").trim(), content).json()
}

fn notes(profile: &Value) -> String {
    items(&profile["notes"]).iter().map(|note| text(&note["reason"])).collect::<Vec<_>>().join("\n")
}

fn names(profile: &Value) -> Vec<&str> {
    items(&profile["columns"]).iter().map(|column| text(&column["name"])).collect()
}

/// Each way to print the table must give the profile of the plain file, with either line end.
fn assert_all_read_alike(sizes: &[usize], print: impl Fn(&Ledger) -> Vec<String>) {
    let mut misread = Vec::new();
    for &rows in sizes {
        let ledger = Ledger::of(rows);
        let clean = gist(&profile(&ledger.csv(), ""));
        for (at, printed) in print(&ledger).into_iter().enumerate() {
            let printed = if (at + rows) % 2 == 0 { printed } else { printed.replace('\n', "\r\n") };
            let ran = Site::new("").pipe("profile - --format json", &printed);
            let found: Value = serde_json::from_str(&ran.out).unwrap_or(json!({"columns": []}));
            if gist(&found) != clean {
                let (start, counts) =
                    (printed.chars().take(400).collect::<String>(), [&found["rows"], &found["malformed_rows"]]);
                misread.push(format!(
                    "form {at} of {rows} rows gave {counts:?} {:?} {}\n{start}",
                    names(&found),
                    ran.err
                ));
            }
        }
    }
    assert!(misread.is_empty(), "{}", misread.join("\n\n"));
}

#[test]
fn header_and_trailer_records_are_no_rows() {
    assert_all_read_alike(&[1, 3, 12, 300], |ledger| {
        let (rows, total, csv, barred) = (ledger.0.len(), ledger.total(), ledger.csv(), ledger.table(bars));
        vec![
            format!("HDR|SALES|20260105\n{barred}TRL|{rows:06}|{total}\n"),
            format!("HDR|SALES|DAILY\n{barred}TRL|{rows}"),
            format!("HEADER|SALES|20260105|0001|PROD\n{barred}TRAILER|{rows}|{total}||\n"),
            format!("H,SALES,2026-01-05,1,PROD,EU,v2\n{csv}T,{rows},{total},0,0,0,0\n"),
            format!("00|SALES|20260105\n{barred}99|{rows}|{total}\n"),
            format!("HDR20260105SALES\n{barred}TRL{rows:09}\n"),
            format!("AAA;SALES;05.01.2026\n{}ZZZ;{rows}\n", csv.replace(',', ";")),
            format!("FH,SALES,20260105\n{csv}FX,{rows},{total}\n"),
            format!("{csv}EOF\n"),
            format!("{csv}{rows:06}\n"),
            format!("{csv}99,{rows},{total}\n"),
            format!("{csv}T,{rows},,,\n"),
            format!("{csv}TRL,{rows}\nOur screens are 27\" wide\n{}", "\n".repeat(40)),
            format!("{csv}{}", ",,,,\n".repeat(20_000)),
            format!("{csv}Record count,{rows}\nTotal amount,{total}\n"),
            format!("{csv}Total ({rows} records),,,,{total}\n"),
            format!("{csv}Total records: {rows}\n*** END OF REPORT ***\n"),
            format!("{csv}\nOpening balance,10.00\nClosing balance,{total}\n"),
        ]
    });
}

#[test]
fn a_records_type_is_no_column() {
    assert_all_read_alike(&[1, 3, 12, 300], |ledger| {
        let (rows, total) = (ledger.0.len(), ledger.total());
        let typed = |names: &str, of_rows: &str| {
            format!("{names},{}\n{}", commas(NAMES), ledger.rows(|row| format!("{of_rows},{}", commas(row))))
        };
        let quoted = |text: String| text.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect();
        vec![
            typed("H", "D"),
            format!("{}T,{rows},{total}\n", typed("H", "D")),
            format!("HDR,SALES,20260105\n{}TRL,{rows}\n", typed("COL", "DTL")),
            quoted(format!(
                "RH,2026/01/06,A,X1,011\nFH,01\nSH,2026/01/05,X1\n{}SF,EUR,{total},0,0,{rows}\nSC,{rows}\nRF,{rows}\nFF,{rows}\n",
                typed("CH", "SB")
            )),
            format!(
                "C,EXPORT,SALES,2026/01/05\n{}I,site,sum\nD,Kiel,4\nC,\"END OF REPORT\",{}\n",
                typed("I", "D"),
                rows + 5
            ),
            format!("01,SALES,20260105\n{}09,{rows}\n", typed("02", "03")).replace(',', "|"),
            format!("FH,SALES,,,,\n{}FT,{rows},,,,\n", typed("CH", "DR")),
            format!(
                "H,{}\n{}",
                commas(NAMES),
                ledger
                    .pages(|_, page| page.rows(|row| format!("D,{}", commas(row))) + &format!("S,{}\n", page.total()))
            ),
        ]
    });
}

#[test]
fn pages_rulers_and_borders_are_no_rows() {
    assert_all_read_alike(&[1, 3, 12, 300], |ledger| {
        let (rows, total) = (ledger.0.len(), ledger.total());
        let framed = |row: [&str; 5]| format!("|{}|", padded(row, "|"));
        let spaced =
            |bar: &'static str| move |row: [&str; 5]| format!("{bar} {} {bar}", padded(row, &format!(" {bar} ")));
        let (line, crossed) = ("-".repeat(51), format!("+-{}-+", ruler("-", "-+-")));
        let sap = |number: usize, page: &Ledger| {
            let (feed, subtotal) = (if number > 1 { "\u{c}" } else { "" }, framed(["*", "", "", "", &page.total()]));
            format!(
                "{feed}05.01.2026  Sales by site  {number}\n{line}\n{}\n|{}|\n{}{line}\n{subtotal}\n{line}\n",
                framed(NAMES),
                &line[2..],
                page.rows(framed)
            )
        };
        let psql = |row: [&str; 5]| format!(" {}", padded(row, " | "));
        vec![
            ledger.pages(sap) + &format!("{}\n{line}\n", framed(["**", "", "", "", &total])),
            format!("{}\n-{}-\n{}({rows} rows)\n\n", psql(NAMES), ruler("-", "-+-"), ledger.rows(psql)),
            format!(
                "{crossed}\n{}\n{crossed}\n{}{crossed}\n{rows} rows in set (0.01 sec)\n",
                spaced("|")(NAMES),
                ledger.rows(spaced("|"))
            ),
            format!(
                "┌─{0}─┐\n{1}\n├─{0}─┤\n{2}└─{0}─┘\n",
                ruler("─", "─┼─"),
                spaced("│")(NAMES),
                ledger.rows(spaced("│"))
            ),
            format!(
                "|{}|\n|---|---|:---|---:|---:|\n{}",
                bars(NAMES),
                ledger.rows(|row| format!("| {} |", row.join(" | ")))
            ),
            format!("{}({rows} rows)\n", ledger.table(bars)),
            format!(
                "{}\n---,------,---------,-----,---\n{}\n({rows} rows affected)\n",
                commas(NAMES),
                ledger.rows(commas)
            ),
            format!(
                "{}\n{}\n{}\n({rows} rows affected)\n",
                padded(NAMES, ";"),
                ruler("-", ";"),
                ledger.rows(|row| padded(row, ";"))
            ),
            ledger.pages(|number, page| {
                format!("05.01.2026\t\tSales\t{number}\n\n{}\n", page.table(|row| format!("\t{}", row.join("\t"))))
            }),
            format!(
                "\t{}\n{}",
                NAMES.join("\t"),
                ledger.pages(|_, page| {
                    page.rows(|row| format!("\t{}", row.join("\t"))) + &format!("*\t\t\t\t\t{}\n", page.total())
                })
            ),
            format!(
                "{}\n-{}-\n{}({rows} rows)\n\n count \n-------\n {rows:5}\n(1 row)\n",
                psql(NAMES),
                ruler("-", "-+-"),
                ledger.rows(psql)
            ),
            ledger.pages(|_, page| page.csv()),
            ledger.pages(|_, page| format!("\u{feff}{}", page.csv())),
            ledger.pages(|number, page| format!("Sales by site,,,,Page {number}\n{}", page.csv())),
            ledger.pages(|number, page| {
                format!("Sales by site\nRun 2026-01-05\n\n{}\nPage {number} of 3\n\u{c}", page.csv())
            }),
            format!(
                "{}\n{}",
                commas(NAMES),
                ledger.pages(|number, page| format!("{}Page {number}\n", page.rows(commas)))
            ),
        ]
    });
}

#[test]
fn units_and_comments_are_no_rows() {
    assert_all_read_alike(&[1, 3, 12, 300], |ledger| {
        let with = |units: &str| format!("{}\n{units}\n{}", commas(NAMES), ledger.rows(commas));
        vec![
            with(",,,pcs,EUR"),
            with(",,,,kEUR"),
            with("number,day,town,pcs,EUR"),
            with(",,,-,"),
            with(",,Kiel,pcs,EUR"),
            format!("```csv\n{}```\n", ledger.csv()),
            with("7s,10d,12s,5n,10n"),
            with("-,YYYY-MM-DD,-,Stk.,€"),
            with("[-],[d],[],[1/d],[EUR]").replace(",[", ",(").replace("],", "),").replace('[', "(").replace(']', ")"),
            with("text,date,text,int,decimal\n,,,pieces,euros"),
            format!("# Sales, by site, per day\n# version 2\n{}# end\n", ledger.csv()),
            format!("# one, two, three, four, five\n{}", ledger.csv()),
            format!("{}{}", "# a long licence, with commas; and more\n".repeat(400), ledger.csv()),
            format!(
                "// generated\n{}\n{}",
                commas(NAMES),
                ledger.pages(|number, page| format!("// batch {number}\n{}", page.rows(commas)))
            ),
            format!(
                "#Version: 1.0\n{}\n{}",
                commas(NAMES),
                ledger.pages(|_, page| format!("{}#checked, a, b\n", page.rows(commas)))
            ),
            format!("{}\n# doc, day, site, units, net\n{}", commas(NAMES), ledger.rows(commas)),
        ]
    });
}

#[test]
fn a_first_row_whose_numbers_are_withheld_is_a_row() {
    for marks in ["..,..", "[c],[x]", "(D),(S)", "***,***", "M,M", "-,-"] {
        let found = profile(&format!("land,people,area\nAruba,{marks}\nChad,18,1284\nFiji,1,18\nPeru,34,1285\n"), "");
        assert_eq!(found["rows"], 4, "{marks}");
    }
}

#[test]
fn a_space_in_a_name_parts_no_columns_where_a_cells_space_falls_under_it() {
    let found = profile("id  ship mode   net\n1   Same Day    1.50\n2   Air         2.00\n3   Sea         3.25\n", "");
    assert_eq!(names(&found), ["id", "ship mode", "net"]);
    let found = profile("id  ccy note    net\n1   EUR late    1.50\n2   USD         2.00\n3   EUR         3.25\n", "");
    assert_eq!(names(&found), ["id", "ccy", "note", "net"]);
}

#[test]
fn fixed_width_is_cut_by_its_ruler_or_its_alignment() {
    assert_all_read_alike(&[2, 3, 12, 300], |ledger| {
        let (rows, total) = (ledger.0.len(), ledger.total());
        let (tight, wide) = (|row: [&str; 5]| padded(row, " "), |row: [&str; 5]| padded(row, "   "));
        let left = |row: [&str; 5]| row.map(|cell| format!("{cell:14}")).concat().trim_end().to_owned();
        let right = |row: [&str; 5]| row.map(|cell| format!("{cell:>13}")).concat();
        let by_bytes = |row: [&str; 5]| row.map(|cell| format!("{cell}{}", " ".repeat(12 - cell.len()))).concat();
        let ruled = |page: &Ledger, dash: &str| format!("{}\n{}\n{}", tight(NAMES), ruler(dash, " "), page.rows(tight));
        vec![
            format!("{}\n({rows} rows affected)\n\nCompletion time: 2026-01-05T06:00:00\n", ruled(ledger, "-")),
            format!(
                "Sales by site\n\n{}{}\n{}\n",
                ruled(ledger, "="),
                ruler("=", " "),
                tight(["Total", "", "", "", &total])
            ),
            ledger.pages(|_, page| format!("\n{}", ruled(page, "-"))) + &format!("\n{rows} rows selected.\n"),
            ledger.pages(|number, page| {
                format!("\u{c}ACME LTD     SALES BY SITE      PAGE {number:4}\n\n{}", ruled(page, "-"))
            }),
            format!(
                "{}\n{}\n{}\n{}",
                tight(NAMES),
                tight(["", "", "", "pcs", "EUR"]),
                ruler("-", " "),
                ledger.rows(tight)
            ),
            format!("{}\n{}\n{}", wide(NAMES), "-".repeat(57), ledger.rows(wide)),
            ledger.table(tight),
            ledger.table(wide),
            ledger.table(left),
            ledger.table(right),
            ledger.table(by_bytes),
            format!(
                "doc\t posted     site name    units        net\n{}\n{}",
                ruler("-", " "),
                ledger.rows(tight).replace("  2026", "\t 2026")
            ),
            ledger.pages(|number, page| {
                format!(
                    "R42    ACME LTD     PAGE {number}\nRUN 01/05/26   SALES\n\n{}\n\n{}",
                    wide(NAMES),
                    page.rows(wide)
                )
            }),
            ledger
                .pages(|number, page| format!("ACME LTD     PAGE {number}\n{}\n\n{}\n", wide(NAMES), page.rows(wide))),
            format!("HDR20260105SALES\n{}TRL{rows:06}\n", ledger.table(wide)),
            format!("Sales by site, January\n\n{}\n{}\n", ledger.table(wide), wide(["Total", "", "", "", &total])),
            ledger.pages(|number, page| format!("\u{c}Sales by site   Page {number}\n\n{}\n", page.table(wide))),
        ]
    });
}

#[test]
fn a_printed_reports_subtotals_are_no_rows_whatever_group_they_name() {
    let line = |site: &str, day: &str, net: &str| format!("{site:18}{day:12}{net:>8}\n");
    let page = [("Bad Ems", "1.50"), ("Kiel", "20.00"), ("La Paz", "3.25"), ("Ulm", "4.00")]
        .map(|(site, net)| line(site, "2026-01-05", net))
        .concat();
    let header = line("site", "day", "net");
    for label in ["PAGE TOTAL", "North total", "Total for North"] {
        let subtotal = line(label, "", "28.75");
        let printed = format!("{header}{page}{subtotal}{page}\n{subtotal}{}", line("REPORT TOTAL", "", "57.50"));
        assert_eq!(gist(&profile(&printed, "")), gist(&profile(&format!("{header}{page}{page}"), "")), "{label}");
    }
}

#[test]
fn fixed_width_keeps_commas_and_takes_its_widths_from_the_setting() {
    let found =
        profile("name          city      amount\nSmith, Jo     Ayr     1,234.50\nJones, Al     Bath    2,000.00\n", "");
    assert_eq!((names(&found), &found["columns"][2]["max"]), (vec!["name", "city", "amount"], &json!(2000)));
    assert!(notes(&found).contains("read.widths"));
    let touching =
        "H20260105\nA0012026-01-05Köln  12.50\nA0022026-01-06Oslo 100.00\nA0032026-01-07Bern   7.25\nT000003\n";
    let found = profile(touching, "--widths 4,10,4,7");
    let types: Value = items(&found["columns"]).iter().map(|column| column["type"].clone()).collect();
    assert_eq!(
        json!([found["rows"], found["malformed_rows"], types]),
        json!([3, 0, ["string", "date", "string", "number"]])
    );
    assert_fails(&Site::new("").pipe("profile - --widths 4,0", touching), "number of characters");
}

const BY_SITE: &str = "site,orders,share\nKiel,4,0.4\nUlm,6,0.6\n";

#[test]
fn the_first_table_is_read_unless_the_setting_picks_another() {
    let forms = |ledger: &Ledger| {
        let (csv, total) = (ledger.csv(), ledger.total());
        let wide = |row: [&str; 5]| padded(row, "  ");
        vec![
            format!("{csv}\n{BY_SITE}"),
            format!("{csv}{BY_SITE}"),
            format!("Sales\n\n{csv}Total,,,,{total}\n\n\nBy site\n{BY_SITE}"),
            format!("{csv},,,,\nBy site,,,,\n{}", BY_SITE.replace('\n', ",,\n")),
            format!(
                "{}\nsite  orders  share\n----  ------  -----\nKiel       4    0.4\nUlm        6    0.6\n",
                ledger.table(wide)
            ),
        ]
    };
    assert_all_read_alike(&[3, 12, 300], forms);
    assert_all_read_alike(&[12], |ledger| {
        vec![format!("{}\ncode,from,kind,rate,cap\n{}", ledger.csv(), "A,2026-01-01,x,1,2.5\n".repeat(50))]
    });
    for form in forms(&Ledger::of(12)) {
        assert!(notes(&profile(&form, "")).contains("read.table"), "{form}");
        assert_eq!(gist(&profile(&form, "--table 2")), gist(&profile(BY_SITE, "")), "{form}");
        assert_fails(&Site::new("").pipe("profile - --table 3", &form), "it has 2 tables");
    }
    let (first, second) = (Ledger::of(4).csv(), Ledger::on(1, 7).csv());
    let twins = format!("Sales\n{first}\nRefunds\n{second}");
    assert_eq!(["", "--table 1", "--table 2"].map(|flags| profile(&twins, flags)["rows"].clone()), [11, 4, 7]);
    let summary_first = format!("{BY_SITE}\n{second}");
    assert_eq!(["", "--table 1", "--table 2"].map(|flags| profile(&summary_first, flags)["rows"].clone()), [7, 2, 7]);
}

#[test]
fn furniture_is_found_wherever_a_long_file_is_cut_into_pieces() {
    // A piece ends after about 12,800 of these rows.
    let rows_of_a_piece = Ledger::of(20_000).csv()[..504 << 10].lines().count();
    let sizes: Vec<usize> = (rows_of_a_piece - 5..=rows_of_a_piece).collect();
    assert_all_read_alike(&sizes, |ledger| {
        vec![format!(
            "{}Total,,,,{}\n\nBy site\n{BY_SITE}{}",
            ledger.csv(),
            ledger.total(),
            "Ulm,1,0.1\n".repeat(80_000)
        )]
    });
    assert_all_read_alike(&[30_000], |ledger| {
        vec![ledger.pages(|number, page| {
            format!("Sales\n\n{}\ncontinued after {}\n\n", page.csv(), ["one", "two"][number % 2])
        })]
    });
}

#[test]
fn rows_that_only_resemble_furniture_stay_rows() {
    for (table, rows, malformed, first_name) in [
        ("order,qty\n#1001,2\n#1002,3\n#1003\n", 3, 1, "order"),
        ("# of orders,site\n4,Kiel\n6,Ulm\n", 2, 0, "# of orders"),
        ("firm,staff,city\nAcme,4,Kiel\nTotal Energies,9,Paris\n", 2, 0, "firm"),
        ("name,amount\nSmith,pending\nJones,4.5\nBrown,7.5\n", 3, 0, "name"),
        ("id,kg,eur\nA1,n/a,TBD\nA2,4,5\nA3,6,7\n", 3, 0, "id"),
        ("id,site,qty\n97,Kiel,1\n98,Ulm,2\n99,Ki", 3, 1, "id"),
        ("grade,site,qty\nA,Kiel,1\nB,Ulm,2\nT,Bern,3\n", 3, 0, "grade"),
        ("ticker,price\nABC,1.5\nTRL,2.5\n", 2, 0, "ticker"),
        ("CCY,SITE,NET\nEUR,Kiel,1\nEUR,Ulm,2\n", 2, 0, "CCY"),
        ("H,site,net\nS,Kiel,1\nR,Ulm,2\n", 2, 0, "H"),
        ("a,b,c\n1,x,2\n\n-,-,-\n\n3,y,4\n", 3, 0, "a"),
        ("full name\nJohn Smith\nMary Jones\nAnna Brown\n", 3, 0, "full name"),
        ("created at\n2026-01-05 10:00:00\n2026-01-06 11:30:00\n2026-01-07 12:00:00\n", 3, 0, "created at"),
        ("when\nJan  5 2026 10:00AM\nJan  6 2026 11:00AM\nJan  7 2026 11:00AM\n", 3, 0, "when"),
        ("tag\n# one\ntag\n---\n", 3, 0, "tag"),
        ("item,status,qty,price\nnut,ok,1,2\nbolt,ok,2,3\n\nwasher,held,,\nnut,ok,4,\nbolt,ok,5,6\n", 5, 0, "item"),
        ("item,status,qty\nnut,ok,1\nbolt,ok,2\n\nwasher,held,out of stock\nnut,ok,4\n", 4, 0, "item"),
        ("item,status,qty\nnut,ok,1\nbolt,ok,2\nwasher,held\npin,4\nnut,ok,4\n", 5, 2, "item"),
        ("id,body\n1,a\n2,\"see\n| a | b |\n|---|---|\n| 1 | 2 |\n\"\n3,b\n", 3, 0, "id"),
        ("id,body\n1,\"Name   Qty\n-----  ---\nAl       4\"\n2,b\n", 2, 0, "id"),
        ("url,hits\n//cdn.example/1,1\n//cdn.example/2,2\n", 2, 0, "url"),
        ("metric,team\nsales,fin\n% margin,fin\n", 2, 0, "metric"),
        ("country,vat,tax\nDE,19,1\nFR,20,2\nIT,22,3\nTR,18,\n", 4, 0, "country"),
        ("id,name,score\n1,Al,4\n2,Bo,5\n3,Cy,6\n99,Unknown,\n", 4, 0, "id"),
        ("film,year,score\nAlien,1979,8\nHeat,1995,8\nGrand Hotel,1932,\n", 3, 0, "film"),
        ("firm,staff,sales\nAcme,4,10\nBolt,5,20\nTotal Energies,,310\n", 3, 0, "firm"),
        ("group,n,mean\nDose 1,9,2.5\nDose 2,8,2.4\nCONTROL,11,2.1\n", 3, 0, "group"),
        ("Store 12\nstore,qty\nStore 1,1\nStore 2,2\n", 2, 0, "store"),
        ("start,end,hours\n1,2,1,\n3,5,2,\n", 2, 0, "start"),
        ("site,rain,snow\nLeeds,M,T\nAyr,4,5\nBath,6,7\n", 3, 0, "site"),
        ("001,foo  bar  x,001\n002,foo  baz  y,002\n003,foo  bar  z,003\n", 3, 0, "column_1"),
        ("a,b,c\n1,x,2\n2,y,3\na,b,c,d\n3,z,4,5\n", 4, 2, "a"),
        ("id,a,b,note\n1,x,y,\"one\ntwo, three, four, five\"\n2,x,y,z\n", 2, 0, "id"),
        ("id,note\n1,\"see\n\nname,value\nx,1\"\n2,z\n", 2, 0, "id"),
    ] {
        let found = profile(table, "");
        assert_eq!(
            json!([found["rows"], found["malformed_rows"], names(&found)[0]]),
            json!([rows, malformed, first_name]),
            "{table}"
        );
    }
}

#[test]
fn a_table_of_words_alone_has_its_furniture_too() {
    let table = "site,state\nKiel,open\nUlm,shut\nBad Ems,open\nJena,open\n";
    for printed in [
        format!("{table}TRAILER,4\n"),
        format!("{table}T,4\n"),
        format!("{table}\nstate,sites\nopen,3\nshut,1\n").replace("open,3", "up,3").replace("shut,1", "down,1"),
        format!("# made 2026-01-05, by etl\n{table}"),
    ] {
        assert_eq!(gist(&profile(&printed, "")), gist(&profile(table, "")), "{printed}");
    }
}

#[test]
fn the_setting_plain_keeps_every_line_below_the_header() {
    let table = "firm,sales\n,EUR\nAcme,10\n# Bolt,x\nCrane,5\nTotal,15\n";
    assert!(notes(&profile(table, "")).contains("read.plain"));
    assert_eq!(["", "--plain"].map(|flags| profile(table, flags)["rows"].clone()), [2, 5]);
}

#[test]
fn a_report_that_says_it_is_empty_has_no_rows() {
    for empty in [
        "\nno rows selected\n\n",
        "Empty set (0.00 sec)\n",
        "H|SALES|20260105\nT|0|0.00\n",
        "a,b,c,d\nT,0,0.00\n",
        "a,b,c,d\n99,0\n",
    ] {
        assert_eq!(profile(empty, "")["rows"], 0, "{empty}");
    }
}

#[test]
fn a_bar_in_a_bordered_cell_is_text() {
    let found = profile("|id|text   |qty|\n|--------------|\n|1 |a|b    |  4|\n|2 |27\" tv |  5|\n", "");
    assert_eq!(json!([found["malformed_rows"], found["columns"][2]["max"]]), json!([0, 5]));
}
