//! Holds the terminal, and redraws on a key, a resize, an event or more of the log.

use std::io::IsTerminal;
use std::sync::mpsc::{TryRecvError, channel};
use std::time::Duration;

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};

use super::draw::Painter;
use super::model::Board;
use crate::base::changes::Changes;
use crate::base::signals::Catching;
use crate::base::{Error, Exit, IoContext, Result};
use crate::cli::context::{self, Context, Format};
use crate::cli::status::Status;
use crate::queue::Queue;

/// The ages on the board count seconds.
const CLOCK: Duration = Duration::from_secs(1);
/// A chatty check must not lose a core to its audience.
const FRAME: Duration = Duration::from_millis(100);
const PAGE: usize = 10;

/// Shows the board until the user quits. It never changes the queue or starts a runner.
pub fn run(context: &Context) -> Result<Exit> {
    if context.format == Format::Json {
        return Status::default().run(context);
    }
    let (queue, _) = context.queue()?;
    if !std::io::stdout().is_terminal() {
        let message = "the board needs a terminal; `weir events --follow` suits a pipe";
        return Err(Error::usage("no-terminal", message).next(context.command("status")));
    }
    context::leave_folder();
    let signals = Catching::begin()?;
    let mut terminal = ratatui::try_init().trying_to("take over the terminal")?;
    let shown = show(&mut terminal, &queue, &signals);
    // A terminal that has gone needs no restoring.
    let _ = ratatui::try_restore();
    shown
}

fn show(terminal: &mut DefaultTerminal, queue: &Queue, signals: &Catching) -> Result<Exit> {
    let mut changes = Changes::new()?;
    let (bell, (sender, inputs)) = (changes.bell(), channel());
    std::thread::spawn(move || {
        while event::read().is_ok_and(|input| sender.send(input).is_ok()) {
            bell.ring();
        }
    });
    let (mut board, mut painter) = (Board::read(queue, None)?, Painter::default());
    while signals.caught().is_none() {
        terminal.draw(|frame| painter.draw(frame, &board)).trying_to("draw the board")?;
        let files = [queue.store().pulse_file()].into_iter().chain(board.log_file(queue));
        changes.watch(&Vec::from_iter(files))?;
        let mut input = inputs.recv_timeout(FRAME).or_else(|_| {
            changes.wait(Some(CLOCK - FRAME));
            inputs.try_recv()
        });
        while input != Err(TryRecvError::Empty) {
            match input {
                Ok(Event::Key(key)) if !is_quit(key) => press(&mut board, key.code),
                Ok(Event::Key(_)) | Err(_) => return Ok(Exit::Done),
                Ok(_) => {}
            }
            input = inputs.try_recv();
        }
        board = Board::read(queue, board.chosen)?;
    }
    Ok(signals.caught().map_or(Exit::Done, Exit::Signal))
}

fn is_quit(key: KeyEvent) -> bool {
    matches!(
        (key.code, key.modifiers),
        (KeyCode::Char('q') | KeyCode::Esc, _) | (KeyCode::Char('c'), KeyModifiers::CONTROL)
    )
}

fn press(board: &mut Board, key: KeyCode) {
    let at = board.position();
    match key {
        KeyCode::Up | KeyCode::Char('k') => board.choose(at.saturating_sub(1)),
        KeyCode::Down | KeyCode::Char('j') => board.choose(at + 1),
        KeyCode::PageUp => board.choose(at.saturating_sub(PAGE)),
        KeyCode::PageDown => board.choose(at + PAGE),
        KeyCode::Home | KeyCode::Char('g') => board.chosen = None,
        KeyCode::End | KeyCode::Char('G') => board.choose(usize::MAX),
        KeyCode::Tab => board.switch_list(),
        _ => {}
    }
}
