//! The commands that are connected to the runner.

use std::collections::{BTreeMap, HashSet};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::OwnedWriteHalf;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc::UnboundedSender;

use super::serve::Message;
use super::shop::Shop;
use crate::base::Result;
use crate::base::patterns::Patterns;
use crate::queue::link::{Hello, Intent, SETTLED};

/// A connected command.
#[derive(Debug)]
pub struct Client {
    pub hello: Hello,
    stream: OwnedWriteHalf,
    answered: bool,
}

impl Client {
    fn tell(&self, line: &str) {
        // A client with a full buffer has news waiting already, and one that has gone needs none.
        let _ = rustix::io::write(self.stream.as_ref(), format!("{line}\n").as_bytes());
    }
}

/// Turns each connection into a message when it has greeted, and another when it ends.
pub async fn accept(listener: UnixListener, messages: UnboundedSender<Message>) {
    for number in 0.. {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(attend(number, stream, messages.clone()))),
            // Out of descriptors: some clients must leave first.
            Err(_) => tokio::time::sleep(std::time::Duration::from_millis(100)).await,
        }
    }
}

async fn attend(number: u64, stream: UnixStream, messages: UnboundedSender<Message>) {
    const LONGEST_HELLO: u64 = 4 << 20;
    let (reader, stream) = stream.into_split();
    let (mut reader, mut line) = (BufReader::new(reader.take(LONGEST_HELLO)), String::new());
    if let Some(hello) =
        reader.read_line(&mut line).await.ok().and_then(|_| serde_json::from_str(&line).ok())
    {
        let _ = messages.send(Message::Arrived(number, Client { hello, stream, answered: false }));
        let _ = reader.read_u8().await;
        let _ = messages.send(Message::Left(number));
    }
}

/// The clients, and how far they have been told.
#[derive(Default)]
pub struct Clients {
    pub connected: BTreeMap<u64, Client>,
    told_up_to: Option<i64>,
}

impl Clients {
    /// Whether any waits only for its answer.
    pub fn any_about_to_leave(&self) -> bool {
        self.connected.values().any(|client| client.hello.brief && !client.answered)
    }

    /// Answers newcomers, and wakes the others if there is news for them: a burst must not wake every waiter each time.
    pub fn publish(&mut self, shop: &Shop, settled: bool) -> Result<()> {
        let (events, concerned) = shop.store.read(|records| {
            let last = records.last_event()?;
            let events =
                records.events_after(self.told_up_to.replace(last).unwrap_or(last), u32::MAX)?;
            let mut concerned: HashSet<_> =
                events.iter().filter_map(|event| event.submission).collect();
            if events.iter().any(|event| event.kind == "check-started") {
                concerned.extend(records.running()?.into_iter().flat_map(|run| run.of.members));
            }
            Ok((events.len(), concerned))
        })?;
        for client in self.connected.values_mut() {
            if !std::mem::replace(&mut client.answered, true) {
                client.tell(&differing_variables(shop, &client.hello));
            } else if client.hello.about.map_or(events > 0, |id| concerned.contains(&id)) {
                client.tell("");
            }
            if settled && client.hello.intent == Intent::Drain {
                client.tell(SETTLED);
            }
        }
        Ok(())
    }
}

fn differing_variables(shop: &Shop, hello: &Hello) -> String {
    let own =
        shop.environment.digests(&Patterns::try_from(hello.pass_env.clone()).unwrap_or_default());
    let mut names: Vec<_> =
        own.symmetric_difference(&hello.digests).map(|(name, _)| name.as_str()).collect();
    names.dedup();
    names.join(" ")
}
