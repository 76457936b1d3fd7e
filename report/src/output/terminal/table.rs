//! A table that fits the window.

use std::io::{self, Write};

use console::{Alignment, measure_text_width, pad_str, style};

const GAP: &str = "  ";
/// The first column is not shortened below this while another column can go instead.
const COMFORTABLE_NAME: usize = 24;
const SHORTEST_NAME: usize = 8;

pub struct Column {
    heading: String,
    alignment: Alignment,
    /// When the window is narrow, columns with a higher number go first. 0 always stays.
    expendable: usize,
    cells: Vec<String>,
}

impl Column {
    pub fn left(heading: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self {
            heading: heading.into(),
            alignment: Alignment::Left,
            expendable: 0,
            cells: Vec::from_iter(cells),
        }
    }

    pub fn right(heading: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self {
            alignment: Alignment::Right,
            ..Self::left(heading, cells)
        }
    }

    pub fn expendable(self, expendable: usize) -> Self {
        Self { expendable, ..self }
    }

    fn width(&self) -> usize {
        self.cells
            .iter()
            .chain([&self.heading])
            .map(|cell| measure_text_width(cell))
            .max()
            .unwrap_or(0)
    }
}

/// The first column holds plain names, which lose their middle if they are too long.
pub fn write(out: &mut dyn Write, columns: Vec<Column>, window: usize) -> io::Result<()> {
    let mut columns: Vec<(usize, Column)> = columns
        .into_iter()
        .map(|column| (column.width(), column))
        .collect();
    loop {
        let others: usize = columns[1..]
            .iter()
            .map(|(width, _)| width + GAP.len())
            .sum();
        let room = window.saturating_sub(others);
        let spare = (1..columns.len()).filter(|&index| columns[index].1.expendable > 0);
        match spare.max_by_key(|&index| columns[index].1.expendable) {
            Some(index) if room < columns[0].0.min(COMFORTABLE_NAME) => drop(columns.remove(index)),
            _ => break columns[0].0 = columns[0].0.min(room.max(SHORTEST_NAME)),
        }
    }
    let (name_width, names) = &mut columns[0];
    for name in &mut names.cells {
        *name = shortened(name, *name_width);
    }

    let row = |cell: &dyn Fn(&Column) -> &str| {
        let cells = columns
            .iter()
            .map(|(width, column)| pad_str(cell(column), *width, column.alignment, None));
        cells.collect::<Vec<_>>().join(GAP).trim_end().to_owned()
    };
    writeln!(out, "{}", style(row(&|column| &column.heading)).bold())?;
    (0..columns[0].1.cells.len())
        .try_for_each(|index| writeln!(out, "{}", row(&|column| &column.cells[index])))
}

fn shortened(name: &str, width: usize) -> String {
    if measure_text_width(name) <= width {
        return name.to_owned();
    }
    let head = console::truncate_str(name, width / 3, "");
    let reversed: String = name.chars().rev().collect();
    let tail = console::truncate_str(&reversed, width - 1 - width / 3, "");
    format!("{head}…{}", tail.chars().rev().collect::<String>())
}
