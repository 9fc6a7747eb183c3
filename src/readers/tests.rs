use std::collections::BTreeSet;

use super::{usage::Literal, *};
use crate::model::Claim;

fn catalog() -> Catalog {
    let columns = ["id", "Reg Type", "amount", "channel", "email"].map(|name| (name.to_owned(), name != "email"));
    Catalog::new(&["raw.regs".to_owned()], &columns)
}

/// Each script is a file, named by its position.
fn found(scripts: &[&str]) -> Found {
    let mut files = Files::default();
    scripts.iter().enumerate().for_each(|(at, text)| files.add_sql(&at.to_string(), (*text).to_owned()));
    files.read(&mut catalog()).unwrap()
}

/// What the last script reads, as `amount type=COMP,DAY!`. `!` is a closed list, and `?` a value that is not known.
fn reads(scripts: &[&str]) -> String {
    let found = found(scripts);
    assert!(found.unparsed.is_empty(), "{scripts:?}: {:?}", found.unparsed);
    let last = found.sources.iter().filter(|source| source.name == (scripts.len() - 1).to_string());
    let spelled = last.flat_map(|source| &source.uses.0).map(|(column, usage)| {
        let literal = |filter: &'_ usage::Filter| match &filter.literal {
            Literal::Text(text) => text.clone(),
            _ => "?".to_owned(),
        };
        let literals = Vec::from_iter(usage.filters.iter().map(literal).collect::<BTreeSet<_>>()).join(",");
        let closed = if usage.filters.iter().any(|filter| filter.list.is_some()) { "!" } else { "" };
        format!(
            "{}{}{literals}{closed}",
            column.replace("Reg Type", "type"),
            if literals.is_empty() { "" } else { "=" }
        )
    });
    spelled.collect::<Vec<_>>().join(" ")
}

fn assert_reads(cases: &[(&str, &str)]) {
    let wrong = cases.iter().map(|(sql, expected)| (sql, expected, reads(&[sql]))).filter(|case| *case.1 != case.2);
    assert_eq!(wrong.collect::<Vec<_>>(), []);
}

#[test]
fn names_are_followed_to_the_feeds_columns() {
    assert_reads(&[
        ("select count(*) from raw.regs", ""),
        ("select * from regs", "type amount channel email id"),
        ("SELECT R.AMOUNT FROM DB.RAW.REGS R WHERE \"Reg Type\" = 'COMP'", "type=COMP amount"),
        ("select amount from other.regs where reg_type = 'COMP'", ""),
        ("select amount from regs_2 where reg_type = 'COMP'", ""),
        ("select o.amount from orders o join regs r on r.id = o.id where o.reg_type = 'COMP'", "id=?"),
        ("select 1 from orders join regs using (id)", "id=?"),
        (
            "with a as (select * from regs), b as (select reg_type as t from a) select 1 from b where t = 'COMP'",
            "type=COMP",
        ),
        ("with regs as (select * from orders) select amount from regs", ""),
        ("with regs as (select * from raw.regs) select amount from regs", "amount"),
        (
            "select 1 from (select reg_type, amount from regs) as s(t, a) where t = 'DAY' and a > -5",
            "type=DAY amount=-5",
        ),
        ("select amount as reg_type from regs order by 1", "amount"),
        ("select 1 from (select channel as reg_type from regs) s where reg_type = 'web'", "channel=web"),
        (
            "select 1 from orders o where exists (select 1 from regs where id = o.id and channel = 'web')",
            "channel=web id=?",
        ),
        (
            "select 1 from regs r where exists (select 1 from orders where channel = 'web' and r.amount > 0)",
            "amount=0 channel=?",
        ),
        ("select 1 from (select 'x' as t union all select reg_type from regs) u where t = 'COMP'", "type=COMP"),
        (
            "with recursive c as (select reg_type t from regs union select t from c where t <> 'DAY') select 1 from c",
            "type=DAY",
        ),
        ("select sum(amount) filter (where channel = 'web') over (partition by id) from regs", "amount channel=web id"),
        ("select * except (email, id) from `project.raw.regs` where reg_type = \"COMP\"", "type=COMP amount channel"),
        (
            "select * exclude (email, id, channel) from regs qualify row_number() over (order by amount) = 1",
            "type amount",
        ),
        ("select top 5 [amount] from [raw].[regs] where [Reg Type] = N'COMP'", "type=COMP amount"),
        ("update regs set amount = amount * 2 where reg_type = 'COMP'", "type=COMP amount"),
        ("delete from orders using regs r where r.channel = 'desk'", "channel=desk"),
        ("insert into raw.regs values (1, 'COMP', 5, 'web', 'x')", ""),
        ("copy raw.regs (amount) to stdout", "amount"),
        ("insert into o values (1) on conflict (a) do update set b = (select max(amount) from regs)", "amount"),
        ("select substring(id from 1 for amount), trim(both channel from 'x') from regs", "amount channel id"),
        ("select id from ((select * from regs) order by amount limit 1) q", "amount id"),
        ("select count(*) from (select * from regs order by 3 limit 1) q", "type amount channel email id"),
        ("select count(*) from (select * from regs union select * from regs) q", "type amount channel email id"),
        ("select amount from `project.raw.regs_*`", "amount"),
        ("# MySQL\nselect `id` from regs where reg_type = \"COMP\" limit 0, 10", "type=COMP id"),
        (
            "SET NOCOUNT ON\nselect id from regs\n\nselect amount from regs\nGO\nselect channel from regs\n/",
            "amount channel id",
        ),
        (
            "\\set a 1\r\nselect 1 from regs where id = :'a';\r\n\\copy (select amount from regs) to 'x' csv\r\n",
            "amount id=?",
        ),
        ("select amount\n/\n2 from regs", "amount"),
        ("explain analyze select amount from regs", "amount"),
        ("select 'regs' -- amount from regs\n from orders", ""),
    ]);
}

#[test]
fn literals_are_noted_however_they_are_compared() {
    let cases = [
        ("'COMP' = reg_type", "type=COMP"),
        ("reg_type::text is distinct from 'it''s'::text", "type=it's"),
        ("upper(trim(coalesce(reg_type, ''))) = 'COMP'", "type=COMP"),
        ("reg_type like 'CO%'", "type=CO%"),
        ("reg_type = $1", "type=?"),
        ("reg_type in ('COMP', 'DAY')", "type=COMP,DAY!"),
        ("reg_type = any(array['COMP', 'DAY'])", "type=COMP,DAY!"),
        ("reg_type = 'COMP' or (reg_type = 'DAY')", "type=COMP,DAY!"),
        ("reg_type = 'COMP' or channel = 'web'", "type=COMP channel=web"),
        ("reg_type not in ('COMP', 'DAY')", "type=COMP,DAY"),
        ("not (reg_type in ('COMP'))", "type=COMP"),
        ("reg_type in (select code from codes)", "type=?"),
        ("(reg_type, channel) in (('COMP', 'web'))", "type=COMP! channel=web!"),
        ("case reg_type when 'COMP' then 0 when 'DAY' then 1 end > 0", "type=COMP,DAY!"),
        ("case when reg_type = 'COMP' then 0 end > 0", "type=COMP!"),
        ("case when reg_type in ('COMP') then 0 else 1 end > 0", "type=COMP"),
        ("decode(reg_type, 'COMP', 0, 'DAY', 1) > 0", "type=COMP,DAY!"),
        ("amount between 10 and 20", "amount=10,20"),
        ("amount * 2 > 10 and length(reg_type) = 4", "type=? amount"),
        ("reg_type = any('{COMP, \"A,B\"}'::text[])", "type=A,B,COMP!"),
        ("reg_type = '{COMP}'", "type={COMP}"),
        ("position('CO' in reg_type) > 0 or array['DAY'] @> array[reg_type]", "type=CO,DAY"),
        ("array_contains(array('COMP'), reg_type)", "type=COMP!"),
        ("reg_type || '-' || channel = 'COMP-web'", "type=? channel=?"),
        ("(reg_type, email) in (select 'COMP', 'Quillon')", "type=COMP! email=?!"),
        ("coalesce(channel, md5(email)) = 'Quillon'", "channel=? email=?"),
        ("email = 'Quillon'", "email=?"),
        ("channel = 'quillon@example.com'", "channel=?"),
        ("coalesce(email, channel) = 'Quillon'", "channel=? email=?"),
    ];
    let cases = cases.map(|(condition, expected)| (format!("select 1 from regs where {condition}"), expected));
    assert_reads(&cases.each_ref().map(|(sql, expected)| (sql.as_str(), *expected)));
}

#[test]
fn views_are_followed_in_any_order_and_a_cycle_ends() {
    let views = [
        "create view paid (price, kind) as select amount, ticket from mart.base where ticket <> 'COMP'",
        "create table mart.base as select reg_type as ticket, * from regs; create view a as select * from b, paid",
        "create view b as select * from a",
    ];
    let after_views = |sql| reads(&[&views[..], &[sql]].concat());
    assert_eq!(after_views("select count(*) from paid where kind = 'DAY'"), "type=COMP,DAY");
    assert_eq!(after_views("select channel from base"), "channel");
    assert_eq!(after_views("select price from b"), "type=COMP amount");
}

fn hit(claim: &Claim, column: &str, conditions: &[&str]) -> [String; 2] {
    let scripts: Vec<String> =
        conditions.iter().map(|condition| format!("select 1 from regs where {condition}")).collect();
    let mut readership = Readership::default();
    readership.add(found(&Vec::from_iter(scripts.iter().map(String::as_str))));
    let hits = readership.hit_by(&[(claim, [column.to_owned()].into())]);
    [hits.readers, hits.possible_readers].map(|readers| readers.into_iter().map(|reader| reader.name).collect())
}

#[test]
fn a_change_hits_those_whose_rows_it_changes() {
    let conditions = [
        "reg_type = 'COMP'",
        "reg_type = 'DAY'",
        "lower(reg_type) = 'comp'",
        "reg_type like 'C%'",
        "reg_type like 'CO%'",
        "reg_type in ('DAY', 'FULL')",
        "reg_type in ('DAY', 'CX')",
        "case reg_type when 'DAY' then true end",
        "reg_type = $1",
        "amount > 0",
    ];
    let code = |code: &str| Some(code.to_owned());
    for (claim, expected) in [
        (Claim::CategoryRecoded { from: code("COMP"), to: code("CX") }, ["024", "8"]),
        (Claim::CategoryVanished { from: code("COMP") }, ["0234", "8"]),
        (Claim::CategoryAppeared { to: code("CX") }, ["57", ""]),
        (Claim::ColumnDropped { original_name: String::new() }, ["012345678", ""]),
    ] {
        assert_eq!(hit(&claim, "Reg Type", &conditions), expected, "{claim:?}");
    }
}

#[test]
fn a_recode_hits_every_spelling_of_a_filter_and_each_list_counts_by_itself() {
    let code = |code: &str| Some(code.to_owned());
    let conditions = [
        "reg_type similar to '(COMP|VIP)'",
        "replace(reg_type, ' ', '') = 'COMP'",
        "reg_type = upper('comp')",
        "reg_type operator(pg_catalog.=) 'COMP'",
        "exists (select 1 from orders where reg_type = 'COMP')",
        "reg_type in ('DAY') and reg_type in ('CX', 'DAY')",
        "reg_type = any('{CX,DAY}') or case when reg_type in ('DAY') then true when reg_type = 'CX' then false end",
    ];
    assert_eq!(
        hit(&Claim::CategoryRecoded { from: code("COMP"), to: code("CX") }, "Reg Type", &conditions),
        ["0123", "4"]
    );
    assert_eq!(hit(&Claim::CategoryAppeared { to: code("CX") }, "Reg Type", &conditions), ["5", ""]);
    assert_eq!(hit(&Claim::ColumnDropped { original_name: String::new() }, "Reg Type", &conditions), ["012356", "4"]);
}

#[test]
fn a_table_that_is_named_in_a_literal_may_be_read() {
    for (sql, is_listed) in [
        ("select * from crosstab('select id, amount from raw.regs') as t(a text)", true),
        ("select amount from identifier('raw.regs')", true),
        ("call run_sql('select amount from regs')", true),
        ("select columns('am.*') from regs", true),
        ("select n, id from regs, generate_series(1, 3) n", false),
    ] {
        assert_eq!(found(&[sql]).unparsed.iter().any(|statement| statement.names_table), is_listed, "{sql}");
    }
}

#[test]
fn a_table_that_is_filled_anew_each_day_keeps_a_bounded_number_of_literals() {
    let script: String =
        (0..3000).map(|n| format!("create table t as select id from regs where amount > {n};")).collect();
    assert!(found(&[&script]).views[0].1.rows.0["amount"].filters.len() <= found::MOST_LITERALS + 1);
}

#[test]
fn what_is_not_understood_is_listed_and_hides_no_other_statement() {
    let found = found(&[
        "selec 1;\nselect amount from regs;\n\nselect channel frm regs where;",
        "create function f() returns int language sql as $$ select id from regs $$",
        "select 'never closed from regs",
    ]);
    let listed: Vec<_> = found.unparsed.iter().map(|statement| (&*statement.at, statement.names_table)).collect();
    assert_eq!(listed, [("0, line 1", false), ("0, line 4", true), ("1, line 1", true), ("2, line 1", true)]);
    assert_eq!(Vec::from_iter(found.sources[0].uses.0.keys()), ["amount"]);
}

#[test]
fn generated_sql_is_followed_or_listed_however_deep_it_is() {
    let wrapped = |open: &str, core: &str, close: &str, times| open.repeat(times) + core + &close.repeat(times);
    let long_or = format!("select 1 from regs where {}channel = 'web'", "channel = 'web' or ".repeat(5_000));
    assert_eq!(reads(&[&long_or]), "channel=web!");
    assert_eq!(reads(&[&wrapped("select amount from (", "select * from regs", ") s", 40)]), "amount");
    assert_eq!(reads(&[&["select amount from regs"; 2_000].join(" union all ")]), "amount");
    let recursive = wrapped(
        "with recursive c as ((",
        "select amount from regs",
        ") union all select * from c) select * from c",
        25,
    );
    assert_eq!(reads(&[&recursive]), "amount");
    for sql in [
        format!("select {} from regs", wrapped("(", "amount", ")", 100_000)),
        format!("select {}1 from regs", "amount + ".repeat(100_000)),
        format!("select 1 from {}", wrapped("(", "regs join", ")", 60)),
        format!("select {} from regs", wrapped("cast(position(", "amount", "", 60)),
        format!("select {} from regs", wrapped("case when not ", "amount", "", 60)),
    ] {
        assert!(found(&[&sql]).unparsed[0].names_table);
    }
}
