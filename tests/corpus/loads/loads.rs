//! loads-rust NAME ARGUMENT: the loads in Rust. Each prints the work that it did.
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::sync::{mpsc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

static LOCKS: [Mutex<f64>; 2] = [Mutex::new(0.0), Mutex::new(0.0)];

fn compute(steps: u32) -> f64 {
    // A volatile read keeps the compiler from moving the work out of its caller's loop.
    let first = unsafe { std::ptr::read_volatile(&0.0) };
    let value = (0..steps).fold(first, |value: f64, step| (value + step as f64).sqrt());
    unsafe { std::ptr::read_volatile(&value) }
}

fn main() {
    let words: Vec<String> = std::env::args().collect();
    let length_s: f64 = std::env::var("LENGTH").unwrap().parse().unwrap();
    let start = Instant::now();
    let progress = || start.elapsed().as_secs_f64() / length_s;
    let repeat = |step: &mut dyn FnMut()| (0..).take_while(|_| progress() < 1.0).map(|_| step()).count();
    // The first thread polls, as one that draws a progress bar does.
    let in_threads = |count: usize, step: &(dyn Fn(usize) + Sync)| -> usize {
        thread::scope(|scope| {
            let threads: Vec<_> = (0..count).map(|n| scope.spawn(move || repeat(&mut || step(n)))).collect();
            while !threads.iter().all(|each| each.is_finished()) {
                thread::sleep(Duration::from_millis(100));
            }
            threads.into_iter().map(|each| each.join().unwrap()).sum()
        })
    };
    let how = words[2].as_str();
    let work = match words[1].as_str() {
        "transfers" => in_threads(2, &|number| {
            compute(2_000_000);
            let first = if how == "crossed" && progress() > 0.2 { number } else { 0 };
            let mut from = LOCKS[first].lock().unwrap();
            *from -= compute(2_000_000);
            *LOCKS[1 - first].lock().unwrap() += 1.0;
        }),
        "count" => in_threads(4, &|_| {
            let _held = (how == "locked").then(|| LOCKS[0].lock().unwrap());
            compute(5000);
        }),
        "tally" => {
            let shared = Mutex::new(HashMap::<u64, u64>::new());
            in_threads(2, &|_| {
                let mut own = HashMap::<u64, u64>::new();
                for key in 0..5000 {
                    match how {
                        "own" => *own.entry(key).or_default() += 1,
                        _ => *shared.lock().unwrap().entry(key).or_default() += 1,
                    }
                }
            })
        }
        "lines" => {
            let mut file = BufWriter::with_capacity(how.parse().unwrap(), File::create("lines").unwrap());
            repeat(&mut || {
                (0..20000).for_each(|n| writeln!(file, "{} {}", n, n * 7).unwrap());
                file.rewind().unwrap();
            })
        }
        "stages" => thread::scope(|scope| {
            let steps = how.parse().unwrap();
            let (sender, receiver) = mpsc::sync_channel(4);
            scope.spawn(move || receiver.iter().map(|value: f64| value + compute(steps)).sum::<f64>());
            repeat(&mut || sender.send(compute(steps)).unwrap())
        }),
        _ => panic!("unknown load"),
    };
    println!("{}", work);
}
