//! Colours and tables. Colour is dropped on the way out in a pipe or under `NO_COLOR`.

use anstyle::{AnsiColor, Style};
use comfy_table::{Table, presets};

use crate::base::text;

/// What went well.
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
/// What went wrong.
pub const BAD: Style = AnsiColor::Red.on_default().bold();
/// What needs attention.
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
/// Headings.
pub const BOLD: Style = Style::new().bold();
/// Narration.
pub const DIM: Style = Style::new().dimmed();

/// Lays rows out in columns under a header. Cells are escaped here.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(text::one_line)));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}
