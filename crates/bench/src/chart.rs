//! Renders the performance ratios as an SVG bar chart with a logarithmic scale.

use crate::compare::RatioRow;

const COLORS: [&str; 3] = ["#2a6fb0", "#d9822b", "#4a9b5c"];
const WIDTH: f64 = 760.0;
const LABEL_WIDTH: f64 = 170.0;
const TOP_MARGIN: f64 = 56.0;
const BAR_HEIGHT: f64 = 10.0;

fn format_text_element(x: f64, y: f64, anchor: &str, color: &str, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" fill="{color}">{content}</text>"#)
}

/// Each row holds the ratio of the driver `subject` to each driver in `others`.
pub fn render_svg(subject: &str, others: &[&str], rows: &[RatioRow]) -> String {
    let exponents = || {
        rows.iter()
            .flat_map(|row| row.ratios.iter().flatten())
            .map(|ratio| ratio.log2())
    };
    let min_exponent = exponents().fold(-1.0, f64::min).floor();
    let max_exponent = exponents().fold(1.0, f64::max).ceil();
    let x = |exponent: f64| {
        LABEL_WIDTH
            + (exponent - min_exponent) / (max_exponent - min_exponent)
                * (WIDTH - LABEL_WIDTH - 40.0)
    };
    let row_height = BAR_HEIGHT * others.len() as f64 + 6.0;
    let bottom = TOP_MARGIN + row_height * rows.len() as f64;

    let mut elements = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom}" font-family="sans-serif" font-size="10">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
    ];
    for ((other, color), index) in others.iter().zip(COLORS.iter().cycle()).zip(0..) {
        elements.push(format_text_element(
            LABEL_WIDTH + 190.0 * f64::from(index),
            18.0,
            "start",
            color,
            &format!("■ {subject} over {other}"),
        ));
    }
    for exponent in (min_exponent as i32..=max_exponent as i32).map(f64::from) {
        let stroke = if exponent == 0.0 { "#444" } else { "#ddd" };
        elements.push(format!(
            r#"<path d="M{:.1} {}V{bottom}" stroke="{stroke}"/>"#,
            x(exponent),
            TOP_MARGIN - 6.0
        ));
        elements.push(format_text_element(
            x(exponent),
            TOP_MARGIN - 12.0,
            "middle",
            "#444",
            &format!("{}×", exponent.exp2()),
        ));
    }
    for (RatioRow { workload, ratios }, row) in rows.iter().zip(0..) {
        let top = TOP_MARGIN + row_height * f64::from(row);
        elements.push(format_text_element(
            LABEL_WIDTH - 8.0,
            top + row_height / 2.0,
            "end",
            "#222",
            workload.name,
        ));
        for ((ratio, color), index) in ratios.iter().zip(COLORS.iter().cycle()).zip(0..) {
            let Some(ratio) = ratio else { continue };
            let y = top + BAR_HEIGHT * f64::from(index);
            let left = x(ratio.log2().min(0.0));
            let right = x(ratio.log2().max(0.0));
            let width = right - left;
            let height = BAR_HEIGHT - 1.0;
            elements.push(format!(r#"<rect x="{left:.1}" y="{y}" width="{width:.1}" height="{height}" fill="{color}"/>"#));
            elements.push(format_text_element(
                right + 3.0,
                y + 8.0,
                "start",
                color,
                &format!("{ratio:.2}"),
            ));
        }
    }
    elements.join("\n") + "\n</svg>\n"
}
