//! Lays the board out: one column on a narrow terminal, and the log beside the lists on a wide one.

use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{
    Block, Borders, Cell, HighlightSpacing, Paragraph, Row, Table, TableState, Wrap,
};

use super::model::Board;
use crate::base::text;
use crate::cli::status::{age, first_line, name};
use crate::queue::store::Run;
use crate::queue::{StateName, Submission};

const WIDE: u16 = 150;
const BAR: usize = 12;
const KEYS: &str = " ↑↓ select   PgUp PgDn Home End   Tab other list   q quit";

/// Draws boards, and remembers how far each list is scrolled.
#[derive(Default)]
pub struct Painter {
    queue: TableState,
    verdicts: TableState,
}

impl Painter {
    /// Draws one frame.
    pub fn draw(&mut self, frame: &mut Frame, board: &Board) {
        let (overview, area) = (&board.overview, frame.area());
        let checks = overview.running.len().clamp(1, (area.height / 5).max(1).into()) as u16;
        let [head, running, body, foot] =
            Layout::vertical([Length(1), Length(checks + 1), Fill(1), Length(1)]).areas(area);
        let [lists, details] = match area.width >= WIDE {
            true => Layout::horizontal([Fill(1), Fill(1)]).spacing(2).areas(body),
            false => Layout::vertical([Fill(3), Fill(2)]).areas(body),
        };
        let [queue, verdicts] = split(lists, overview.undecided.len(), overview.decided.len());
        frame.render_widget(headline(board), head);
        frame.render_widget(slots(board), running);
        let (position, waiting) = (board.position(), overview.undecided.len());
        select(&mut self.queue, Some(position).filter(|row| *row < waiting), waiting, queue);
        select(&mut self.verdicts, position.checked_sub(waiting), overview.decided.len(), verdicts);
        let title = match self.queue.selected() {
            Some(row) => format!("Queue ({} of {waiting})", row + 1),
            None => format!("Queue ({waiting})"),
        };
        frame.render_stateful_widget(list(title, &overview.undecided), queue, &mut self.queue);
        let latest = list("Verdicts".into(), &overview.decided);
        frame.render_stateful_widget(latest, verdicts, &mut self.verdicts);
        draw_details(frame, details, board);
        frame.render_widget(KEYS.dim(), foot);
        if anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never {
            frame.buffer_mut().set_style(area, Color::Reset);
        }
    }
}

/// Shares rows between the two lists: each gets half, and whatever the other does not need.
fn split(area: Rect, waiting: usize, decided: usize) -> [Rect; 2] {
    let height = usize::from(area.height);
    let room = (height - height / 2).max(height.saturating_sub(decided.max(1) + 1));
    Layout::vertical([Length((waiting.max(1) + 1).min(room) as u16), Fill(1)]).areas(area)
}

/// Selects a row, and scrolls back if the list has shrunk or its pane has grown.
fn select(state: &mut TableState, row: Option<usize>, rows: usize, pane: Rect) {
    state.select(row);
    let last_page = rows.saturating_sub(pane.height.saturating_sub(1).into());
    *state.offset_mut() = state.offset().min(last_page);
}

fn pane(title: String) -> Block<'static> {
    let title = Line::from(vec!["─ ".dim(), title.bold().not_dim(), " ".into()]);
    Block::new().borders(Borders::TOP).border_style(Style::new().dim()).title(title)
}

fn headline(board: &Board) -> Line<'static> {
    let overview = &board.overview;
    let counts = [StateName::Checking, StateName::Queued, StateName::Held].map(|state| {
        let count = overview.undecided.iter().filter(|it| it.state.name() == state).count();
        Span::styled(format!("   {count} {state}"), colour(state))
    });
    let alarm = match (overview.paused, overview.is_stalled()) {
        (true, _) => "   paused: run `weir resume`",
        (_, true) => "   no runner: run `weir step`",
        _ => "",
    };
    [" weir".bold()].into_iter().chain(counts).chain([alarm.yellow().bold()]).collect()
}

fn slots(board: &Board) -> Table<'static> {
    let mut running: Vec<_> = board.overview.running.iter().collect();
    running.sort_by_key(|run| run.of.slot);
    let row = |run: &&Run| {
        let typical = board.history.iter().find(|it| it.name == run.of.check).map(|it| it.typical);
        let share = typical.map_or(0.0, |typical| run.length().div_duration_f64(typical));
        // A run that is still going never looks complete.
        let done = ((share * BAR as f64) as usize).min(BAR - 1);
        let time = |length: Duration| text::duration(Duration::from_secs(length.as_secs()));
        let usual = typical.map(|it| format!(" of ~{}", time(it))).unwrap_or_default();
        Row::new([
            Cell::new(format!(" slot {}", run.of.slot)),
            Cell::new(Line::from(vec!["█".repeat(done).cyan(), "░".repeat(BAR - done).dim()])),
            Cell::new(format!("{}{usual}", time(run.length()))),
            Cell::new(text::one_line(&run.of)),
        ])
    };
    let widths = [Length(8), Length(BAR as u16), Length(18), Fill(1)];
    Table::new(running.iter().map(row), widths).block(pane(format!("Running ({})", running.len())))
}

fn list(title: String, submissions: &[Submission]) -> Table<'static> {
    let row = |submission: &Submission| {
        let view = submission.view();
        let note = match (&view.reason, &view.warning) {
            (Some(reason), _) => first_line(&reason.message).into(),
            (_, Some(warning)) => first_line(&warning.message).yellow(),
            _ => Span::from(text::one_line(&view.subject)),
        };
        Row::new([
            Cell::new(view.id.to_string()),
            Cell::new(view.state.to_string()).style(colour(view.state)),
            Cell::new(age(view.decided_at.unwrap_or(view.submitted_at))),
            Cell::new(text::one_line(name(&view))),
            Cell::new(note),
        ])
    };
    Table::new(submissions.iter().map(row), [Length(6), Length(10), Length(7), Fill(1), Fill(2)])
        .block(pane(title))
        .highlight_symbol(">")
        .highlight_spacing(HighlightSpacing::Always)
        .row_highlight_style(Style::new().reversed())
}

/// The selected submission: why it stands so, and the end of its log.
fn draw_details(frame: &mut Frame, area: Rect, board: &Board) {
    let Some(submission) = board.selected() else {
        let hint = Paragraph::new("Run `weir submit` in a worktree.".dim());
        return frame.render_widget(hint.block(pane("Nothing has been submitted".into())), area);
    };
    let block = pane(text::one_line(format!("{submission}: {}", submission.offer.subject)));
    let reason = submission.state.reason().or(submission.warning.clone());
    let why = reason.map(|it| text::one_line(it.message.replace('\n', " "))).unwrap_or_default();
    // Breaking between words leaves part of each line unused.
    let why_rows = Line::from(&*why).width().div_ceil((usize::from(area.width) * 9 / 10).max(1));
    let why_rows = why_rows.min((area.height / 2).into()) as u16;
    let [top, about, log] =
        Layout::vertical([Length(why_rows), Length(1), Fill(1)]).areas(block.inner(area));
    frame.render_widget(block, area);
    let why = Paragraph::new(why).wrap(Wrap { trim: true }).style(colour(submission.state.name()));
    frame.render_widget(why, top);
    let run = board.run.as_ref().map_or("no check has run on it".into(), |run| {
        let result = run.result.map_or("running".into(), |result| result.to_string());
        text::one_line(format!("{result}: {}", run.of))
    });
    frame.render_widget(run.dim(), about);
    let mut end: Vec<_> = board.log.lines().rev().take(log.height.into()).map(Line::from).collect();
    end.reverse();
    frame.render_widget(Paragraph::new(end), log);
}

fn colour(state: StateName) -> Color {
    match state {
        StateName::Checking => Color::Cyan,
        StateName::Held => Color::Yellow,
        StateName::Landed => Color::Green,
        StateName::Failed | StateName::Conflict => Color::Red,
        StateName::Queued | StateName::Withdrawn | StateName::Superseded => Color::Reset,
    }
}
