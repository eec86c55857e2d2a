//! The comparison as bars, one panel for each of its first rows.

use crate::table::{Table, figure};

const PANELS: [&str; 4] =
    ["stdio pipes, 32 in flight", "HTTP, 32 connections", "stdio, one at a time, p50", "1 MB echo"];

pub fn draw(table: &Table) -> String {
    let (width, height) = (420, 50 + 24 * table.columns.len());
    let mut shapes = String::new();
    for (panel, title) in PANELS.iter().enumerate() {
        let row = table.rows.iter().position(|(name, _)| name == title).unwrap();
        let (left, top, unit) =
            (16 + panel % 2 * width, 28 + panel / 2 * height, table.rows[row].1);
        let better = if unit == "calls/s" { "more" } else { "less" };
        shapes += &format!(
            r##"<text x="{left}" y="{top}"><tspan font-weight="bold">{title}</tspan><tspan fill="#666"> · {unit}, {better} is better</tspan></text>"##
        );
        let values: Vec<_> = table
            .columns
            .iter()
            .enumerate()
            .filter_map(|(column, name)| Some((name, table.median(row, column)?)))
            .collect();
        let most = values.iter().map(|(_, value)| *value).fold(0.0, f64::max);
        for (index, (name, value)) in values.into_iter().enumerate() {
            let (x, y, length) =
                (left + 110, top + 12 + index * 24, (value / most * 220.0) as usize);
            let (name, colour) = (
                name.replace('&', "&amp;").replace('<', "&lt;"),
                if index == 0 { "#1f6feb" } else { "#adb5bd" },
            );
            shapes += &format!(
                r#"<text x="{left}" y="{}">{name}</text><rect x="{x}" y="{y}" width="{length}" height="18" fill="{colour}"/>"#,
                y + 14
            );
            shapes += &format!(
                "<text x=\"{}\" y=\"{}\">{}</text>\n",
                x + length + 6,
                y + 14,
                figure(value)
            );
        }
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {} {}\" font-family=\"sans-serif\" font-size=\"13\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{shapes}</svg>\n",
        2 * width,
        2 * height
    )
}
