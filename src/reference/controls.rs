//! Control totals: which of the figures that loads state about themselves are their counts, sums and checksums.

use serde::{Deserialize, Serialize};

use super::Table;
use crate::profile::{Checksums, Exact, Figure, Place, Profile, READER};

/// A count may include the header, the trailer and a few more records.
const MOST_EXTRA_LINES: u64 = 4;
/// Totals and cells may be written with up to this many implied decimals.
const MOST_IMPLIED_PLACES: i32 = 4;
/// A total may be rounded to cents where its cells are not, and never further.
const FEWEST_PLACES: u32 = 2;
/// A total with more places than this was summed in floats, and they are noise.
const MOST_PLACES: u32 = 6;
/// The places that a total which was summed in floats still has right.
const PLACES_OF_FLOATS: u32 = 3;
/// A figure that follows the rows through this many values does so by design.
const FEWEST_VALUES: usize = 3;
/// So does one with this many digits, zeros at its end aside, even if it was seen once.
const FEWEST_DIGITS: usize = 4;
/// A smaller figure may be right by chance, as a zero is for an empty file, or a page number for the rows and some lines more.
const LEAST_TELLING: u64 = 10;

/// Which of a column's cells a total adds up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cells {
    Net,
    /// All of them, without their signs.
    Gross,
    Positive,
    Negative,
}

/// What a figure may be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    /// The rows, and so many more lines for each file.
    Rows {
        extra: u64,
    },
    /// The rows, and every other line that is not blank.
    Lines,
    Bytes,
    /// The figure is the sum times ten to `power`.
    Sum {
        column: String,
        cells: Cells,
        power: i32,
    },
}

/// A stated figure beside what the load really has, in the unit of the rows or the column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compared {
    pub stated: Exact,
    pub found: Exact,
}

impl Quantity {
    /// None where the load cannot tell, as when the column is gone.
    fn in_load(&self, load: Table<'_>) -> Option<Exact> {
        match self {
            Self::Rows { .. } | Self::Lines => Some(load.profile.rows.into()),
            Self::Bytes => load.profile.source.stated.bytes.map(Exact::from),
            Self::Sum { column, cells, .. } => {
                let sums = load.column(column)?.exact_sums()?;
                let sum = match cells {
                    Cells::Net => sums.positive.checked_add(sums.negative)?,
                    Cells::Gross => sums.positive.checked_sub(sums.negative)?,
                    Cells::Positive => sums.positive,
                    Cells::Negative => sums.negative,
                };
                Some(sum.abs())
            }
        }
    }

    /// Vendors differ on the sign of a total, so only its size counts.
    fn stated_by(&self, value: Exact, load: &Profile) -> Option<Exact> {
        let (stated, size) = (&load.source.stated, value.abs());
        match self {
            Self::Rows { extra } => size.checked_sub(extra.saturating_mul(stated.files()).into()),
            Self::Lines => size.checked_sub(stated.other_lines.into()),
            Self::Bytes => Some(size),
            Self::Sum { power, .. } => size.times_ten_to(-power),
        }
    }

    fn is_met(&self, figure: &Figure, load: &Profile, found: Exact) -> bool {
        let (is_sum, files) = (matches!(self, Self::Sum { .. }), load.source.stated.files());
        let mut stated =
            [Some(figure.value), figure.in_every_file].into_iter().filter_map(|value| self.stated_by(value?, load));
        stated.any(|stated| stated == found || (is_sum && is_rounding_of(stated, found, files)))
    }

    /// All that a figure of this load may be, the plainest first.
    fn all_of(load: &Profile) -> Vec<Self> {
        let counts = (0..=MOST_EXTRA_LINES.min(load.source.stated.other_lines)).map(|extra| Self::Rows { extra });
        let summed =
            load.columns.iter().filter(|column| column.exact_sums().is_some_and(|sums| sums.positive != sums.negative));
        let mut powers: Vec<i32> = (-MOST_IMPLIED_PLACES..=MOST_IMPLIED_PLACES).collect();
        powers.sort_by_key(|power| power.abs());
        let sums = powers.into_iter().flat_map(|power| {
            summed.clone().flat_map(move |column| {
                let kinds = [Cells::Net, Cells::Gross, Cells::Positive, Cells::Negative];
                kinds.map(|cells| Self::Sum { column: column.name.clone(), cells, power })
            })
        });
        counts.chain([Self::Lines, Self::Bytes]).chain(sums).collect()
    }
}

/// Whether `stated` is `sum` to within half of its own last place, for each of the files that it was added up over.
fn is_rounding_of(stated: Exact, sum: Exact, files: u64) -> bool {
    let Some(difference) = stated.checked_sub(sum).map(Exact::abs).filter(|&gap| gap < files.into()) else {
        return false;
    };
    let places = (FEWEST_PLACES..=MOST_PLACES).find(|&places| stated.rounded(places) == Some(stated));
    let in_places = difference.times_ten_to(places.unwrap_or(PLACES_OF_FLOATS) as i32);
    in_places.and_then(|units| units.checked_add(units)).is_some_and(|doubled| doubled <= files.into())
}

/// One figure of a feed's loads, which was the same thing in every approved one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Total {
    pub place: Place,
    /// It may stand in several places, or be read in several ways.
    slots: Vec<u32>,
    /// All that it was equal to. The net and the gross sum are, for as long as no cell is negative.
    pub quantities: Vec<Quantity>,
}

/// What a load makes of a total.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agreement<'a> {
    Agrees,
    Differs(&'a Quantity, Compared),
    /// The load does not state it.
    Missing,
    CannotTell,
}

impl Total {
    pub fn agreement(&self, load: Table<'_>) -> Agreement<'_> {
        let stated = &load.profile.source.stated;
        let found: Vec<(&Quantity, Exact)> =
            self.quantities.iter().filter_map(|quantity| Some((quantity, quantity.in_load(load)?))).collect();
        let Some(&(quantity, first)) = found.first().filter(|_| stated.has_manifest || self.place != Place::Manifest)
        else {
            return Agreement::CannotTell;
        };
        let is_own = |figure: &&Figure| self.slots.contains(&figure.slot);
        // A figure that has moved along its line still counts, since a stop needs proof.
        let is_telling = |figure: &Figure| !figure.is_fragment && figure.value.abs() >= LEAST_TELLING.into();
        let mut figures = stated.figures.iter().filter(|figure| figure.place == self.place);
        let is_met =
            |figure: &Figure| found.iter().any(|(quantity, found)| quantity.is_met(figure, load.profile, *found));
        if figures.clone().any(|figure| (is_own(&figure) || is_telling(figure)) && is_met(figure)) {
            return Agreement::Agrees;
        }
        let stated = figures.find(is_own).and_then(|figure| quantity.stated_by(figure.value, load.profile));
        stated.map_or(Agreement::Missing, |stated| Agreement::Differs(quantity, Compared { stated, found: first }))
    }
}

/// What every approved load stated rightly about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Controls {
    pub totals: Vec<Total>,
    /// Each ended in a trailer record or an end mark.
    pub has_trailer: bool,
    /// Each one's manifest had the checksums of its files.
    pub has_checksums: bool,
}

/// Whether a figure that was this quantity in every load was so by more than chance.
fn is_by_design(quantity: &Quantity, stated: &[(Figure, Table<'_>)]) -> bool {
    let mut values: Vec<Exact> = stated.iter().map(|(figure, _)| figure.value.abs()).collect();
    values.sort_unstable();
    values.dedup();
    let digits = |value: &Exact| value.to_string().replace('.', "").trim_matches('0').len();
    let least = match quantity {
        // The sum of one row is any of its cells, such as the date that the title has too.
        Quantity::Sum { .. } if stated.iter().all(|(_, load)| load.profile.rows < 2) => return false,
        Quantity::Rows { extra: 0 } | Quantity::Sum { power: 0, .. } => 2,
        _ => LEAST_TELLING,
    };
    let is_named = stated.iter().all(|(figure, _)| figure.is_named) && values.last() >= Some(&least.into());
    is_named || values.len() >= FEWEST_VALUES || values.iter().any(|value| digits(value) >= FEWEST_DIGITS)
}

impl Controls {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Each control in words, for the person who approves.
    pub fn described(&self) -> Vec<String> {
        let total = |total: &Total| {
            let what = match total.quantities.first() {
                Some(Quantity::Sum { column, .. }) => format!("sum of {column}"),
                Some(Quantity::Bytes) => "count of the bytes".to_owned(),
                _ => "count of the rows".to_owned(),
            };
            format!("the {}'s {what}", total.place)
        };
        let others = [(self.has_checksums, "the manifest's checksum"), (self.has_trailer, "that there is a trailer")];
        let mut described: Vec<String> = self.totals.iter().map(total).collect();
        described.sort();
        described.dedup();
        described.extend(others.into_iter().filter(|other| other.0).map(|other| other.1.to_owned()));
        described
    }

    /// `loads` are oldest first.
    pub fn of(loads: &[Table<'_>]) -> Self {
        // An earlier release noted no figures, and an empty file may have no totals row.
        let loads: Vec<Table<'_>> = loads
            .iter()
            .copied()
            .filter(|load| load.profile.source.reader == READER && load.profile.rows > 0)
            .collect();
        let Some(&newest) = loads.last() else { return Self::default() };
        let all = || loads.iter().map(|load| &load.profile.source.stated);
        let mut checksums = all().filter_map(|stated| stated.checksums).peekable();
        let mut controls = Self {
            totals: Vec::new(),
            has_trailer: all().all(|stated| stated.has_trailer),
            has_checksums: checksums.peek().is_some() && checksums.all(|found| found == Checksums::Agree),
        };
        let figures = &newest.profile.source.stated.figures;
        let quantities = if figures.is_empty() { Vec::new() } else { Quantity::all_of(newest.profile) };
        let in_newest: Vec<_> =
            quantities.iter().filter_map(|quantity| Some((quantity, quantity.in_load(newest)?))).collect();
        for figure in figures {
            let met = in_newest.iter().filter(|(quantity, found)| quantity.is_met(figure, newest.profile, *found));
            controls.learn(figure, met.map(|(quantity, _)| *quantity).collect(), &loads);
        }
        controls
    }

    /// Adds a figure of the newest load, if it was one of `candidates` in all of them.
    fn learn(&mut self, newest: &Figure, mut candidates: Vec<&Quantity>, loads: &[Table<'_>]) {
        if candidates.is_empty() {
            return;
        }
        let (place, slot) = (newest.place, newest.slot);
        let stating = loads.iter().filter(|load| load.profile.source.stated.has_manifest || place != Place::Manifest);
        let stated: Option<Vec<(Figure, Table<'_>)>> = stating
            .map(|load| {
                let figures = &load.profile.source.stated.figures;
                Some((*figures.iter().find(|figure| (figure.place, figure.slot) == (place, slot))?, *load))
            })
            .collect();
        let Some(stated) = stated else { return };
        candidates.retain(|quantity| {
            stated.iter().all(|(figure, load)| {
                quantity.in_load(*load).is_some_and(|found| quantity.is_met(figure, load.profile, found))
            })
        });
        if !candidates.iter().any(|quantity| is_by_design(quantity, &stated)) {
            return;
        }
        let quantities: Vec<Quantity> = candidates.into_iter().cloned().collect();
        match self.totals.iter_mut().find(|total| total.place == place && total.quantities == quantities) {
            Some(total) => total.slots.push(slot),
            None => self.totals.push(Total { place, slots: vec![slot], quantities }),
        }
    }
}
