//! One message to a line.

use std::io;

use agent_client_protocol::{Agent, ConnectTo, Lines};
use futures_util::{sink, stream};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

/// Room for several large images.
const MAX_LINE_BYTES: u64 = 128 << 20;

pub(crate) fn lines(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> impl ConnectTo<Agent> + 'static {
    let outgoing = sink::unfold(output, |mut output, line: String| async move {
        output.write_all((line + "\n").as_bytes()).await?;
        output.flush().await?;
        Ok::<_, io::Error>(output)
    });
    let incoming = stream::unfold(BufReader::new(input), |mut input| async move {
        let line = next_line(&mut input).await.transpose()?;
        Some((line, input))
    });
    Lines::new(outgoing, incoming)
}

async fn next_line(input: &mut BufReader<impl AsyncRead + Unpin>) -> io::Result<Option<String>> {
    loop {
        let mut line = Vec::new();
        let mut limited = (&mut *input).take(MAX_LINE_BYTES);
        if limited.read_until(b'\n', &mut line).await? == 0 {
            return Ok(None);
        }
        if limited.limit() == 0 {
            let why = format!("a message is larger than {} MB", MAX_LINE_BYTES >> 20);
            return Err(io::Error::other(why));
        }
        let line = String::from_utf8_lossy(&line);
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            return Ok(Some(line.to_owned()));
        }
    }
}
