//! Markdown tables, and the units that go in them.

/// Prints a table row by row, so that a slow benchmark shows its progress.
pub struct Table<const COLUMNS: usize>(());

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub fn new(headings: [&str; COLUMNS]) -> Self {
        println!("| {} |", headings.join(" | "));
        println!("|{}", "---|".repeat(COLUMNS));
        Self(())
    }

    pub fn row(&self, cells: [&str; COLUMNS]) {
        println!("| {} |", cells.join(" | "));
    }
}

impl<const COLUMNS: usize> Drop for Table<COLUMNS> {
    fn drop(&mut self) {
        println!();
    }
}

pub fn seconds(value: f64) -> String {
    if value < 1.0 {
        format!("{:.1} ms", value * 1e3)
    } else {
        format!("{value:.2} s")
    }
}

pub fn bytes(value: f64) -> String {
    if value < 1e6 {
        format!("{:.0} kB", value / 1e3)
    } else {
        format!("{:.1} MB", value / 1e6)
    }
}

/// `value` as a multiple of `base`.
pub fn ratio(value: f64, base: f64) -> String {
    match value / base {
        ratio if ratio < 10.0 => format!("{ratio:.2}×"),
        ratio => format!("{ratio:.0}×"),
    }
}
