//! Makes the README's picture from the real UI: `cargo run --example picture`.

#[path = "../tests/screen/terminal.rs"]
pub mod terminal;

use std::error::Error;
use std::process::Command;
use std::time::Duration;

use portable_pty::CommandBuilder;
use terminal::Terminal;
use vt100::{Cell, Color, Screen};

const COLUMNS: u16 = 132;
const ROWS: u16 = 32;
const CELL: (usize, usize) = (8, 17);
const MARGIN: usize = 12;
const BACKGROUND: &str = "#14171c";
const FOREGROUND: &str = "#d6dae0";
const PALETTE: [&str; 8] = [BACKGROUND, "#f2777a", "#8fce86", "#e6c572", "#7aa6da", "#d59be0", "#70c9d2", FOREGROUND];

fn main() -> Result<(), Box<dyn Error>> {
    let root = env!("CARGO_MANIFEST_DIR");
    if !Command::new(env!("CARGO")).arg("build").current_dir(root).status()?.success() {
        return Err("statemend did not build".into());
    }
    let mut command = CommandBuilder::new(env!("CARGO"));
    command.args(["run", "--quiet", "--", "demo"]);
    command.cwd(root);
    command.env_remove("NO_COLOR");
    let mut ui = Terminal::start(command, COLUMNS, ROWS);
    ui.wait_for(" unmanaged").wait_until("the end of the search", |screen| !screen.contains("Looking for"));
    ui.wait_for_quiet(Duration::from_secs(1));
    std::fs::write(format!("{root}/docs/screen.svg"), picture(ui.screen()))?;
    ui.press("q").wait_for_exit();
    Ok(())
}

fn picture(screen: &Screen) -> String {
    let (width, height) = (usize::from(COLUMNS) * CELL.0 + 2 * MARGIN, usize::from(ROWS) * CELL.1 + 2 * MARGIN);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" font-size=\"13.3\" \
         font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\">\n\
         <rect width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"{BACKGROUND}\"/>\n"
    );
    for row in 0..ROWS {
        let cells: Vec<(usize, &Cell)> =
            (0..COLUMNS).filter_map(|column| screen.cell(row, column)).enumerate().collect();
        let top = MARGIN + usize::from(row) * CELL.1;
        for (column, cell) in cells.iter().filter(|(_, cell)| cell.inverse()) {
            let (x, fill) = (MARGIN + column * CELL.0, colour(cell));
            svg += &format!("<path d=\"M{x} {top}h{}.5v{}H{x}z\" fill=\"{fill}\"/>", CELL.0, CELL.1);
        }
        // Each word is placed by itself, and borders are lines, so that the grid holds in any font.
        let is_one_run = |(_, one): &(usize, &Cell), (_, other): &(usize, &Cell)| match (is_text(one), is_text(other)) {
            (true, true) => style(one) == style(other),
            _ => one.contents() == "─" && other.contents() == "─",
        };
        svg.extend(cells.chunk_by(is_one_run).map(|run| shape(run, top)));
        svg.push('\n');
    }
    svg + "</svg>\n"
}

fn shape(run: &[(usize, &Cell)], top: usize) -> String {
    let ((column, first), length) = (run[0], run.len() * CELL.0);
    let (left, bottom) = (MARGIN + column * CELL.0, top + CELL.1);
    let (x, y, right) = (left + CELL.0 / 2, top + CELL.1 / 2, left + length);
    let path = match first.contents() {
        "─" => format!("M{left} {y}H{right}"),
        "│" => format!("M{x} {top}V{bottom}"),
        "┌" => format!("M{right} {y}H{x}V{bottom}"),
        "┐" => format!("M{left} {y}H{x}V{bottom}"),
        "└" => format!("M{right} {y}H{x}V{top}"),
        "┘" => format!("M{left} {y}H{x}V{top}"),
        _ if is_text(first) => {
            let text: String = run.iter().map(|(_, cell)| cell.contents()).collect();
            let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            return format!(
                "<text x=\"{left}\" y=\"{}\" textLength=\"{length}\"{}>{text}</text>",
                bottom - 4,
                style(first)
            );
        }
        _ => return String::new(),
    };
    format!("<path d=\"{path}\" fill=\"none\" stroke=\"{}\"/>", if first.dim() { "#4b525c" } else { "#8b929c" })
}

fn is_text(cell: &Cell) -> bool {
    !"─│┌┐└┘ ".contains(cell.contents())
}

fn colour(cell: &Cell) -> &'static str {
    if let Color::Idx(index) = cell.fgcolor() { PALETTE[usize::from(index) % PALETTE.len()] } else { FOREGROUND }
}

fn style(cell: &Cell) -> String {
    let marks = [
        (cell.bold(), " font-weight=\"bold\""),
        (cell.dim(), " opacity=\".6\""),
        (cell.underline(), " text-decoration=\"underline\""),
    ];
    let marks: String = marks.into_iter().filter(|(is_set, _)| *is_set).map(|(_, attribute)| attribute).collect();
    format!(" fill=\"{}\"{marks}", if cell.inverse() { BACKGROUND } else { colour(cell) })
}
