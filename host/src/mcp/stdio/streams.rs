//! Standard input and output as asynchronous streams.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::unix::pipe;

pub type Input = Box<dyn AsyncRead + Send + Sync + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Sync + Unpin>;

/// Gives the streams their old flags back when dropped, since other processes may share them.
#[derive(Default)]
pub struct Restore(Vec<(OwnedFd, OFlags)>);

pub struct Streams {
    pub input: Input,
    pub output: Output,
    /// The output again, if a write to it never blocks.
    pub direct: Option<OwnedFd>,
    pub restore: Restore,
}

/// Pipes, and the sockets that Node gives its children, are polled directly. Files and terminals
/// can't be, and go through tokio's blocking threads.
pub fn open() -> io::Result<Streams> {
    let mut restore = Restore::default();
    let input: Input = match restore.unblock(io::stdin())? {
        Some(fd) => Box::new(pipe::Receiver::from_owned_fd_unchecked(fd)?),
        None => Box::new(tokio::io::stdin()),
    };
    let direct = restore.unblock(io::stdout())?;
    let output: Output = match &direct {
        Some(fd) => Box::new(pipe::Sender::from_owned_fd_unchecked(fd.try_clone()?)?),
        None => Box::new(tokio::io::stdout()),
    };
    Ok(Streams { input, output, direct, restore })
}

impl Restore {
    fn unblock(&mut self, stream: impl AsFd) -> io::Result<Option<OwnedFd>> {
        if !matches!(
            FileType::from_raw_mode(fstat(&stream)?.st_mode),
            FileType::Fifo | FileType::Socket
        ) {
            return Ok(None);
        }
        let (fd, flags) = (stream.as_fd().try_clone_to_owned()?, fcntl_getfl(&stream)?);
        fcntl_setfl(&fd, flags | OFlags::NONBLOCK)?;
        crate::files::widen_pipe(&fd);
        self.0.push((fd.try_clone()?, flags));
        Ok(Some(fd))
    }
}

impl Drop for Restore {
    fn drop(&mut self) {
        self.0.iter().rev().for_each(|(fd, flags)| _ = fcntl_setfl(fd, *flags));
    }
}
