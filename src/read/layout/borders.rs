//! Tables that are drawn with bars and rulers, as SAP, `psql` and `mysql` print them. They quote nothing.

use super::{cut::Line, words};
use crate::read::tokens::Span;

const BARS: [char; 4] = ['|', '│', '┃', '║'];

#[derive(Clone, Debug)]
pub struct Borders {
    /// Where the header has its bars, in characters.
    bars: Vec<usize>,
    /// Lines start and end with a bar.
    is_framed: bool,
}

fn bars_in(line: &str) -> Vec<usize> {
    line.chars().enumerate().filter(|(_, c)| BARS.contains(c)).map(|(at, _)| at).collect()
}

impl Borders {
    /// The borders, and where the header starts.
    pub fn find(lines: &[Line<'_>]) -> Option<(usize, Self)> {
        let is_ruler = |line: &Line<'_>| words::is_ruler(line.text.as_bytes());
        let is_barred = |line: &Line<'_>| line.text.contains(BARS) && !is_ruler(line);
        let ruled = lines.windows(2).filter(|pair| is_barred(&pair[0]) && is_ruler(&pair[1]));
        // A title may stand in a box of its own, which has fewer bars.
        let [header, ruler] = ruled.rev().max_by_key(|pair| bars_in(pair[0].text).len().min(3))? else { return None };
        let is_framed = header.text.trim_start().starts_with(BARS);
        let filled = lines.iter().filter(|line| !line.text.is_empty() && !is_ruler(line));
        let is_table = filled.clone().filter(|line| is_barred(line)).count() * 2 >= filled.count()
            || ruler.text.contains(['+', '┼']) && !is_framed
            || (is_framed && bars_in(header.text).len() > 2);
        (is_table && !header.text.contains('"')).then(|| (header.start, Self { bars: bars_in(header.text), is_framed }))
    }

    pub fn cut(&self, line: &str, spans: &mut Vec<Span>) {
        let mut bars: Vec<(usize, (usize, char))> =
            line.char_indices().enumerate().filter(|(_, (_, c))| BARS.contains(c)).collect();
        // A bar in a cell's own text is told by not standing under one of the header's.
        let is_border = |bar: &(usize, _)| self.bars.binary_search(&bar.0).is_ok();
        if bars.len() > self.bars.len() && bars.iter().filter(|bar| is_border(bar)).count() == self.bars.len() {
            bars.retain(is_border);
        }
        let mut start = 0;
        for (_, (end, bar)) in &bars {
            spans.push(Span { start, end: *end });
            start = end + bar.len_utf8();
        }
        let is_empty = |span: &Span| line[span.start..span.end].trim().is_empty();
        let last = Span { start, end: line.len() };
        if !(self.is_framed && is_empty(&last)) {
            spans.push(last);
        }
        if self.is_framed && spans.len() > 1 && is_empty(&spans[0]) {
            spans.remove(0);
        }
    }
}
