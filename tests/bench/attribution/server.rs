// Serves on the port in its argument. Each endpoint uses CPU in a function of its own.
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

// The factors differ, so that the linker does not fold the functions into one.
macro_rules! burner {
    ($name:ident, $factor:expr) => {
        #[inline(never)]
        fn $name() {
            let mut sum = 1u64;
            for i in 0..2_000_000 {
                sum = unsafe { std::ptr::read_volatile(&sum) }.wrapping_mul($factor).wrapping_add(i);
            }
        }
    };
}
burner!(burn_directly, 31);
burner!(burn_after_sleep, 33);
burner!(burn_in_pool, 37);

async fn serve(mut link: TcpStream) -> std::io::Result<()> {
    let mut head = [0; 4096];
    while link.read(&mut head).await? > 0 {
        if head.starts_with(b"GET /direct") {
            burn_directly();
        } else if head.starts_with(b"GET /after") {
            tokio::time::sleep(Duration::from_millis(3)).await;
            burn_after_sleep();
        } else if head.starts_with(b"GET /pool") {
            tokio::task::spawn_blocking(burn_in_pool).await?;
        }
        link.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok").await?;
    }
    Ok(())
}

fn main() -> std::io::Result<()> {
    let port: u16 = std::env::args().nth(1).and_then(|word| word.parse().ok()).expect("a port");
    tokio::runtime::Builder::new_multi_thread().enable_all().build()?.block_on(async {
        let listener = TcpListener::bind(("127.0.0.1", port)).await?;
        loop {
            tokio::spawn(serve(listener.accept().await?.0));
        }
    })
}
