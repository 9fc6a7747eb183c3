//! Finding the columns of a fixed-width table: from its ruler, or from how its words line up.

use std::{cmp::Ordering, ops::Range};

use hashbrown::HashMap;

use super::{
    columns::{Columns, Measure},
    cut::Line,
    row::looks_like_data,
    words,
};

/// A block of lines shows its columns once it has this many, or else the blank lines between blocks are passed over.
const FEWEST_LINES_OF_A_BLOCK: usize = 4;
/// The header stands at most this many lines above the first row: there may be units between.
const MOST_LINES_ABOVE: usize = 3;
/// Without a header or padding, fewer columns than this line up by chance, as a date and its time do.
const FEWEST_BARE_COLUMNS: usize = 3;
/// No report is printed this wide, and aligning a longer line would only cost time.
const LONGEST_LINE: usize = 64 << 10;

pub struct Aligned {
    pub places: Vec<Range<usize>>,
    /// Where the header starts, or else the first row.
    pub top: usize,
    pub has_header: bool,
}

fn data_words(line: &str) -> usize {
    line.split_ascii_whitespace().filter(|word| looks_like_data(word)).count()
}

/// How many of a line's cells are filled; none if it does not fit.
fn filled_cells(columns: &Columns, line: &str) -> usize {
    let mut spans = Vec::new();
    columns.cut(line, &mut spans);
    spans.iter().filter(|span| span.end > 0).count()
}

/// A ruler such as `----- ---`, with the header above it.
pub fn by_ruler(lines: &[Line<'_>]) -> Option<Aligned> {
    let ruled = |at: usize| {
        let ruler = lines[at].text;
        if !ruler.bytes().all(|byte| b"-=_ ".contains(&byte)) || !words::is_ruler(ruler.as_bytes()) {
            return None;
        }
        let places: Vec<_> = Measure::Bytes.words(ruler).map(|word| word.places).collect();
        let columns = Columns::Found(places.clone());
        let named = |at: &usize| filled_cells(&columns, lines[*at].text);
        let is_names = |at: &usize| {
            named(at) >= 2 && data_words(lines[*at].text) < named(at) && !words::is_ruler(lines[*at].text.as_bytes())
        };
        // Units may stand between the header and its ruler.
        let has_no_data = |above: &usize| *above == at - 1 || data_words(lines[*above].text) == 0;
        let header = (at.saturating_sub(2)..at).filter(is_names).filter(has_no_data).max_by_key(named)?;
        let rows = (at + 1..lines.len()).take_while(|&row| !lines[row].text.is_empty());
        let rows = rows.filter(|&row| !words::is_ruler(lines[row].text.as_bytes()));
        // Under the last row stands a ruler too, and that row has as much data as those above it.
        let is_last_row = header >= 1 && named(&(header - 1)) >= 2 && data_words(lines[header].text) > 0;
        let fits = rows.clone().filter(|row| named(row) >= 2).count() * 2 >= rows.count();
        (fits && !is_last_row && named(&header) * 2 > places.len()).then(|| Aligned {
            places,
            top: lines[header].start,
            has_header: true,
        })
    };
    (1..lines.len()).find_map(ruled)
}

/// Leaves out each line that names its page, and the next one if a blank line follows that and it is no header.
fn without_page_titles<'a>(lines: &[Line<'a>]) -> Vec<Line<'a>> {
    let mut kept = lines.to_vec();
    let titles: Vec<usize> = (0..lines.len()).filter(|&at| words::names_a_page(lines[at].text)).collect();
    // Where most lines do, the page is a column.
    for &at in titles.iter().filter(|_| titles.len() * 3 < lines.len()) {
        let length = lines[at..].iter().take(MOST_LINES_ABOVE).position(|line| line.text.is_empty()).unwrap_or(1);
        let has_data = |at: usize| lines.get(at).is_some_and(|line| data_words(line.text) > 0);
        let length = if length > 1 && !has_data(at + 1) && has_data(at + length + 1) { 1 } else { length };
        kept[at..at + length].iter_mut().for_each(|line| line.text = "");
    }
    kept
}

/// The columns of lines that have no ruler. `is_headerless` is what the settings say.
pub fn by_alignment(lines: &[Line<'_>], is_headerless: bool) -> Option<Aligned> {
    if lines.iter().any(|line| line.text.len() > LONGEST_LINE || line.text.contains('\t')) {
        return None;
    }
    let lines = &without_page_titles(lines)[..];
    let is_text = |line: &&Line<'_>| {
        !line.text.is_empty() && !words::is_ruler(line.text.as_bytes()) && !words::is_comment(line.text.as_bytes())
    };
    let measures = Measure::all_for(lines.iter().all(|line| line.text.is_ascii()));
    let aligned = |block: &[Line<'_>]| {
        let block: Vec<Line<'_>> = block.iter().filter(is_text).copied().collect();
        let found = measures.iter().rev().filter_map(|&measure| align(&block, measure, is_headerless));
        found.max_by_key(|aligned| (aligned.has_header, aligned.places.len()))
    };
    // A second table has other columns, so the first block that is a table decides.
    let blocks = lines.split(|line| line.text.is_empty()).filter(|block| block.len() >= FEWEST_LINES_OF_A_BLOCK);
    let is_table = |found: &Aligned| found.has_header && found.places.len() >= FEWEST_BARE_COLUMNS;
    match (blocks.take(FEWEST_LINES_OF_A_BLOCK).filter_map(aligned).find(is_table), aligned(lines)) {
        // A blank line may also stand between the header and its rows.
        (Some(block), Some(whole))
            if whole.top < block.top && is_table(&whole) && whole.places.len() >= block.places.len() =>
        {
            Some(whole)
        }
        (block, whole) => block.or(whole),
    }
}

/// A stretch of places that some line writes in, between two that none does.
#[derive(Clone)]
struct Stretch {
    places: Range<usize>,
    /// From the header's first word in it to its last.
    name: Option<Range<usize>>,
    rows: usize,
    /// The rows that write in its last place.
    rows_at_end: usize,
    /// The rows that come into it one space after a word.
    rows_running_on: usize,
}

impl Stretch {
    /// Whether only the long cells to the left reach into it, as where `Same Day` stands under `ship mode`.
    fn is_rest_of(&self, left: &Self) -> bool {
        self.rows_running_on == self.rows && left.rows_at_end < left.rows
    }

    fn absorb(&mut self, right: &Self) {
        self.rows_at_end = match right.places.end.cmp(&self.places.end) {
            Ordering::Less => self.rows_at_end,
            Ordering::Equal => self.rows_at_end + right.rows_at_end,
            Ordering::Greater => right.rows_at_end,
        };
        self.places.end = self.places.end.max(right.places.end);
        self.rows = self.rows.max(right.rows);
        self.name = match (&self.name, &right.name) {
            (Some(left), Some(right)) => Some(left.start..right.end),
            (left, right) => left.clone().or(right.clone()),
        };
    }
}

type Words = Vec<Range<usize>>;

/// The lines whose words start and end where those of most lines do. Titles and trailers are not among them.
fn regular_lines(lines: &[Words]) -> Vec<usize> {
    let edges =
        |words: &Words| -> Vec<usize> { words.iter().flat_map(|word| [2 * word.start, 2 * word.end + 1]).collect() };
    let mut votes: HashMap<usize, usize> = HashMap::new();
    lines.iter().flat_map(edges).for_each(|edge| *votes.entry(edge).or_default() += 1);
    // Every line starts at the left margin, so that edge says nothing.
    votes.retain(|&edge, votes| edge > 0 && *votes * 2 >= lines.len());
    let held = |at: &usize| edges(&lines[*at]).iter().filter(|edge| votes.contains_key(*edge)).count();
    (0..lines.len()).filter(|at| held(at) * 2 > votes.len()).collect()
}

fn stretches(header: Option<&Words>, rows: &[&Words]) -> Vec<Stretch> {
    let of_header = header.into_iter().flatten().map(|word| (word, None));
    let of_rows = rows.iter().enumerate().flat_map(|(row, words)| words.iter().map(move |word| (word, Some(row))));
    let mut words: Vec<_> = of_header.chain(of_rows).collect();
    words.sort_unstable_by_key(|(word, _)| word.start);
    let mut stretches: Vec<Stretch> = Vec::new();
    // For each row, the stretch of its last word, counted from 1, and where that word ended.
    let mut last_word_of = vec![(0, 0); rows.len()];
    for (word, row) in words {
        let (name, rows_at_end) = (row.is_none().then(|| word.clone()), usize::from(row.is_some()));
        let next = Stretch { places: word.clone(), name, rows: 0, rows_at_end, rows_running_on: 0 };
        match stretches.last_mut().filter(|last| word.start <= last.places.end) {
            Some(last) => last.absorb(&next),
            None => stretches.push(next),
        }
        let count = stretches.len();
        let Some(row) = row else { continue };
        let (last_stretch, last_end) = std::mem::replace(&mut last_word_of[row], (count, word.end));
        if last_stretch != count {
            stretches[count - 1].rows += 1;
            stretches[count - 1].rows_running_on += usize::from(last_stretch > 0 && last_end + 1 == word.start);
        }
    }
    stretches
}

/// Joins the stretches that are words of one cell or of one name.
fn columns_of(stretches: Vec<Stretch>, rows: usize, has_header: bool) -> Vec<Stretch> {
    let touch = |left: &Range<usize>, right: &Range<usize>| left.end + 1 == right.start;
    let belong_together = |left: &Stretch, right: &Stretch| match (&left.name, &right.name) {
        _ if !has_header => touch(&left.places, &right.places) && right.rows < rows,
        (Some(first), Some(second)) => {
            touch(first, second) && (left.rows.min(right.rows) == 0 || right.is_rest_of(left))
        }
        // A name may stand beside its values, and not above them.
        (Some(_), None) => left.rows == 0 || touch(&left.places, &right.places),
        (None, _) => touch(&left.places, &right.places),
    };
    let mut columns: Vec<Stretch> = Vec::new();
    for stretch in stretches {
        match columns.last_mut().filter(|last| belong_together(last, &stretch)) {
            Some(last) => last.absorb(&stretch),
            None => columns.push(stretch),
        }
    }
    columns
}

fn align(lines: &[Line<'_>], measure: Measure, is_headerless: bool) -> Option<Aligned> {
    let words: Vec<Words> =
        lines.iter().map(|line| measure.words(line.text).map(|word| word.places).collect()).collect();
    let regular = regular_lines(&words);
    let (&first, &last) = (regular.first()?, regular.last()?);
    // In prose, a few lines agree by chance.
    if regular.len() * 2 <= last - first + 1 {
        return None;
    }
    let has_data = |at: &usize| data_words(lines[*at].text) > 0;
    let first_row = regular.iter().copied().find(has_data).filter(|&row| row <= first + MOST_LINES_ABOVE);
    let first_row = first_row.unwrap_or(first + 1).min(last);
    let columns_under = |header: Option<usize>| {
        // The header is repeated on every page, and must not count as a row.
        let is_row = |row: &&usize| header.is_none_or(|at| **row > at && lines[**row].text != lines[at].text);
        let rows: Vec<&Words> = regular.iter().filter(is_row).map(|&row| &words[row]).collect();
        columns_of(stretches(header.map(|at| &words[at]), &rows), rows.len(), header.is_some())
    };
    let named = |columns: &[Stretch]| columns.iter().filter(|column| column.name.is_some()).count();
    let could_be_header = |at: &usize| !is_headerless && data_words(lines[*at].text) < words[*at].len().div_ceil(2);
    let headers = (first_row.saturating_sub(MOST_LINES_ABOVE)..first_row).rev().filter(could_be_header);
    // A row of words would make a column of each word that lines up, so wide gaps count first.
    let score = |(at, columns): &(usize, Vec<Stretch>)| {
        let wide_gaps =
            columns.windows(2).filter(|pair| pair[0].places.end + 1 < pair[1].places.start && pair[1].name.is_some());
        (!has_data(at), if has_data(&last) { named(columns) } else { wide_gaps.count() })
    };
    let headed = headers.map(|at| (at, columns_under(Some(at)))).max_by_key(score);
    let is_padded = |at: &usize| lines[*at].text.trim_start().contains("  ");
    let mostly_padded = regular.iter().filter(|at| is_padded(at)).count() * 2 > regular.len();
    let (top, columns, has_header) = match headed {
        Some((at, columns)) if named(&columns) >= 2 && named(&columns) * 2 > columns.len() => {
            (mostly_padded || is_padded(&at)).then_some((at, columns, true))?
        }
        // One word above the rows is the name of the only column.
        Some((at, _)) if words[at].len() == 1 && !has_data(&at) && !lines[at].text.contains(char::is_numeric) => {
            return None;
        }
        _ => {
            let columns = columns_under(None);
            let is_table = mostly_padded && regular.len() >= 2 && columns.len() >= FEWEST_BARE_COLUMNS;
            is_table.then_some((first, columns, false))?
        }
    };
    Some(Aligned {
        places: columns.into_iter().map(|column| column.places).collect(),
        top: lines[top].start,
        has_header,
    })
}
