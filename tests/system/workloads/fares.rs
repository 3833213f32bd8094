//! Uses CPU on a second thread, partly in the allocator, then writes a line.
use std::collections::BTreeMap;

struct Table(BTreeMap<u64, String>);

impl Table {
    #[inline(never)]
    fn price(&mut self, flight: u64) {
        self.0.insert(flight * 7919 % 5003, flight.to_string());
    }
}

#[inline(never)]
fn quote() {
    let mut table = Table(BTreeMap::new());
    for flight in 0..1_000_000 {
        table.price(flight);
    }
    println!("{}", table.0.len());
}

fn main() {
    std::thread::spawn(quote).join().unwrap();
}
