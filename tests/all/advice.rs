//! Each message's advice is followed, and must give the records of the clean file.

use regcheck::{Error, Format};

use crate::support::{Folder, check, suite};

const CLEAN: &str = "{\"id\":1,\"t\":\"a\"}\n{\"id\":2,\"t\":null}\n";

/// Checks a file against the records that it should hold.
fn compare(name: &str, bytes: &[u8], settings: &str, clean: &str) -> Result<(), String> {
    let folder = Folder::new();
    let output = folder.write(name, bytes);
    // As a source, the clean file is spared the settings.
    let sources =
        format!("sources: {{clean: {{fixture: '{}', key: id}}}}", folder.write("clean.jsonl", clean).display());
    let cases = "- {id: a, each: t = clean.t or (t is null and clean.t is null)}\n\
                 - {id: b, overall: [count() = clean.count(), sum(id) = clean.sum(id)]}";
    let suite = suite(&format!("input: {{{settings}}}\n{sources}"), cases);
    match check(&suite, &output, |_| {}) {
        Ok(report) if report.passed() => Ok(()),
        Ok(report) => Err(report.render(Format::Text)),
        Err(Error::NotEvaluated(reason)) => Err(reason.message),
        Err(other) => panic!("{other}"),
    }
}

/// The settings that a message names with a value, in its order.
fn advised(message: &str) -> Vec<&str> {
    message.split('`').filter_map(|quoted| quoted.strip_prefix("input.")).filter(|own| own.contains(": ")).collect()
}

/// The message must name these settings, and no others, and they must read the file.
#[track_caller]
fn follow(name: &str, bytes: impl AsRef<[u8]>, settings: &[&str], clean: &str) {
    let message = compare(name, bytes.as_ref(), "", clean).unwrap_err();
    assert_eq!(advised(&message), settings, "{message}");
    assert_eq!(compare(name, bytes.as_ref(), &settings.join(", "), clean), Ok(()));
}

/// The message must hold the hint, and the settings that it speaks of must read the file.
#[track_caller]
fn follow_hint(name: &str, text: &str, hint: &str, settings: &str, clean: &str) {
    let message = compare(name, text.as_bytes(), "", clean).unwrap_err();
    assert!(message.contains(hint), "{message}");
    assert_eq!(compare(name, text.as_bytes(), settings, clean), Ok(()));
}

fn one_record(t: &str) -> String {
    format!("{{\"id\":1,\"t\":{t}}}\n")
}

#[test]
fn titles_and_footers() {
    follow("a.csv", "Export\nid,t\n1,a\n2,\n", &["skip_lines: 1"], CLEAN);
    follow_hint("a.csv", "From;to;by\nExport\n\nid;t\n1;a\n2;\n", "`input.skip_lines: 2`", "skip_lines: 2", CLEAN);
    follow("a.csv", "Export\nOf today\nBy us\n\nid;t\n1;a\n2;\n", &["skip_lines: 3"], CLEAN);
    follow("a.csv", "```csv\nid,t\n1,a\n2,\n```\n", &["skip_lines: 1", "skip_footer: 1"], CLEAN);
    follow("a.csv", "Export,\n,\nid,t\n1,a\n2,\n", &["skip_lines: 2"], CLEAN);
    follow("a.csv", "\"Daily\" export\nid,t\n1,a\n2,\n", &["skip_lines: 1"], CLEAN);
    follow("a.jsonl", format!("[INFO] start\n{CLEAN}"), &["skip_lines: 1"], CLEAN);
    follow("a.csv", "id,t\n1,a\n2,\n\n(2 rows affected)\n", &["skip_footer: 1"], CLEAN);
    follow("a.csv", "id,t\n1,a\n2,\nTotal,1\n\nGenerated today", &["skip_footer: 2"], CLEAN);
    follow("a.jsonl", format!("{CLEAN}Done.\n"), &["skip_footer: 1"], CLEAN);
    follow("a.tsv", "Export\nid\tt\n1\ta\n2\t\n(2 rows)\n", &["skip_lines: 1", "skip_footer: 1"], CLEAN);
    follow("a.csv.gz", crate::formats::gzip(b"id,t\n1,a\n2,\nEOF\n"), &["skip_footer: 1"], CLEAN);
}

#[test]
fn short_rows() {
    follow("a.csv", "id,t\n2\n1,a\n", &["short_rows: pad"], CLEAN);
    follow("a.csv", "id,t\n2\n1,a\n(2 rows)\n", &["skip_footer: 1", "short_rows: pad"], CLEAN);
    // The last line could be either.
    follow_hint("a.csv", "id,t\n1,a\n2\n", "`input.skip_footer: 1`; or, if rows leave", "short_rows: pad", CLEAN);
}

#[test]
fn quotes_and_escapes() {
    follow("a.csv", "id,t\n1,\"say \\\"hi\\\"\"\n", &["escape: backslash"], &one_record(r#""say \"hi\"""#));
    follow("a.csv", "id,t\n1,\"12\\\"\"\n", &["escape: backslash"], &one_record(r#""12\"""#));
    follow("a.tsv", "id\tt\n1\t\"hi\" there\n", &["quote: none"], &one_record(r#""\"hi\" there""#));
    follow("a.tsv", "id\tt\n1\t\"hi\n", &["quote: none"], &one_record(r#""\"hi""#));
    follow("a.tsv", "id\tt\n1\ta\\\tb\n", &["quote: none", "escape: backslash"], &one_record(r#""a\tb""#));
    let spanning = "id\tt\n1\t\"a\n2\tb\"\n";
    follow_hint("a.tsv", spanning, "`input.quote: double`", "quote: double", &one_record(r#""a\n2\tb""#));
}

#[test]
fn encodings() {
    let cafe = one_record("\"café\"");
    follow("a.csv", b"id,t\n1,caf\xe9\n", &["encoding: windows-1252"], &cafe);
    let units = || "id,t\n1,café\n".encode_utf16();
    follow("a.csv", units().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), &["encoding: utf-16le"], &cafe);
    follow("a.csv", units().flat_map(u16::to_be_bytes).collect::<Vec<_>>(), &["encoding: utf-16be"], &cafe);
    follow(
        "a.jsonl",
        CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        &["encoding: utf-16le"],
        CLEAN,
    );
    // Western letters would garble it, so no label is advised.
    let message = compare("a.csv", b"id,t\n1,\x93\xfa\x96\x7b\n", "", CLEAN).unwrap_err();
    assert!(message.contains("`input.encoding`") && advised(&message).is_empty(), "{message}");
}

#[test]
fn delimiters_headers_and_formats() {
    let message = compare("a.csv", b"id;t\n1;a,b\n", "delimiter: ','", CLEAN).unwrap_err();
    assert_eq!(advised(&message), ["delimiter: ';'"], "{message}");
    follow_hint("a.csv", "id;t;x,y,z\n1;a;,,\n2;;,,\n", "`input.delimiter: ';'`", "delimiter: ';'", CLEAN);
    let named = "skip_lines: 1, header: [id, t, x]";
    follow_hint("a.csv", "id,t\n1,a,\n2,,\n", "list all names in `input.header`", named, CLEAN);
    follow_hint("a.csv", "id,t,\n1,a,5\n2,,\n", "list all names in `input.header`", named, CLEAN);
    follow_hint("a.csv", "id,t\n1,a,x\n2,,y\n", "list all names in `input.header`", named, CLEAN);
    follow_hint("a.csv", "id,t,t\n1,a,5\n2,,\n", "add 1 to `input.skip_lines`", named, CLEAN);
    follow_hint("a.csv", "1,a,a\n2,,\n", "list its columns in `input.header`", "header: [id, t, x]", CLEAN);
    follow_hint("a.dat", CLEAN, "set `input.format`", "format: jsonl", CLEAN);
    follow("a.jsonl", "[\n{\"id\":1,\"t\":5}\n]\n", &["format: json"], &one_record("5"));
}

#[test]
fn one_column_with_decimal_commas() {
    let folder = Folder::new();
    let output = folder.write("a.csv", "p\n1,5\n2,25\n");
    let run = |settings: &str| check(&suite(settings, "- {id: a, overall: sum(p) = 3.75}"), &output, |_| {});
    assert_eq!(advised(&run("").unwrap_err().to_string()), ["delimiter: ';'"]);
    assert_eq!(advised(&run("input: {delimiter: ';'}").unwrap().render(Format::Text)), ["decimal: ','"]);
    assert!(run("input: {delimiter: ';', decimal: ','}").unwrap().passed());
}

/// The report must name the settings and types, and they must make `test` hold.
#[track_caller]
fn follow_for_value(name: &str, text: &str, settings: &[&str], test: &str) {
    let folder = Folder::new();
    let output = folder.write(name, text);
    let declared =
        |setting: &&str| if setting.contains(": ") { setting.to_string() } else { format!("types: {{x: {setting}}}") };
    let input = format!("input: {{{}}}", settings.iter().map(declared).collect::<Vec<_>>().join(", "));
    for case in [format!("each: \"x {test}\""), format!("overall: \"max(x) {test}\"")] {
        let run = |input: &str| check(&suite(input, &format!("- {{id: a, {case}}}")), &output, |_| {}).unwrap();
        let said = run("").render(Format::Json).replace("\\\"", "\"");
        for setting in settings {
            assert!(said.contains(&format!("{setting}`")), "{case}: {said}");
        }
        assert!(run(&input).passed(), "{input}, {case}");
    }
}

#[test]
fn numbers() {
    for (cell, settings, number) in [
        ("1,025,649", &["thousands: ','"][..], "1025649"),
        ("1.025.649", &["thousands: '.'"], "1025649"),
        ("1.025,5", &["thousands: '.'"], "1025.5"),
        ("25,649", &["thousands: ','"], "25649"),
        ("25,649", &["decimal: ','"], "25.649"),
        ("0,649", &["decimal: ','"], "0.649"),
        ("25 649", &["thousands: ' '"], "25649"),
        ("25\u{a0}649,5", &["thousands: ' '", "decimal: ','"], "25649.5"),
        ("25'649.5", &["thousands: \"'\""], "25649.5"),
        ("12.5%", &["percent"], "0.125"),
        ("12,5 %", &["percent", "decimal: ','"], "0.125"),
        ("-$1,200.50", &["'number $'", "thousands: ','"], "-1200.5"),
        ("1.200 €", &["'number €'", "thousands: '.'"], "1200"),
        ("USD 12", &["'number USD'"], "12"),
        ("250ms", &["'number ms'"], "250"),
        ("9 km/h", &["'number km/h'"], "9"),
    ] {
        follow_for_value("a.csv", &format!("id;x\n1;{cell}\n"), settings, &format!("between {number} and {number}"));
    }
    follow_for_value("a.jsonl", r#"{"x":"1,025,649"}"#, &["number", "thousands: ','"], "> 1025648");
}

#[test]
fn a_mark_that_gives_a_wrong_number_is_not_advised() {
    for (cell, settings) in
        [("1,025,649", ["thousands: ','"]), ("1.025.649", ["thousands: '.'"]), ("1,5", ["decimal: ','"])]
    {
        let folder = Folder::new();
        let output = folder.write("a.csv", format!("id;x\n1;{cell}\n"));
        let report = check(&suite("", "- {id: a, overall: sum(x) > 0}"), &output, |_| {}).unwrap();
        assert_eq!(advised(&report.render(Format::Text)), settings);
    }
}

#[test]
fn times() {
    for (cell, fixed, time) in [
        ("14 Mar 2031", "'date %d %b %Y'", "2031-03-14"),
        ("03/14/2031", "'date %m/%d/%Y'", "2031-03-14"),
        ("03/04/2031", "'date %d/%m/%Y'", "2031-04-03"),
        ("03/04/2031", "'date %m/%d/%Y'", "2031-03-04"),
        ("14.03.2031 9:30", "'timestamp %d.%m.%Y %H:%M'", "2031-03-14T09:30"),
        ("Mar 14, 2031 9:30 PM", "'timestamp %b %d, %Y %I:%M %p'", "2031-03-14T21:30"),
        ("2031-03-04 11:00 Europe/Paris", "'timestamp %Y-%m-%d %H:%M %Q'", "2031-03-04T10:00Z"),
        ("9:30", "'timestamp %H:%M'", "1970-01-01T09:30"),
    ] {
        follow_for_value("a.csv", &format!("id;x\n1;{cell}\n"), &[fixed], &format!("between '{time}' and '{time}'"));
    }
}

#[test]
fn booleans_and_words_for_null() {
    let folder = Folder::new();
    let output = folder.write("a.csv", "ok,n\nyes,N/A\nf,5\n");
    let cases = "- {id: a, overall: count_if(ok) = 1}\n- {id: b, each: n is null or n > 0}";
    let said = check(&suite("", cases), &output, |_| {}).unwrap().render(Format::Json);
    assert!(said.contains("the type `boolean`") && said.contains("`input.nulls: ['N/A']`"), "{said}");
    assert!(check(&suite("input: {types: {ok: boolean}, nulls: ['N/A']}", cases), &output, |_| {}).unwrap().passed());
}
