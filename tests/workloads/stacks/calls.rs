// Spends its time below a closure on the main thread, and on a second thread.

// std::hint has one only from Rust 1.66 on.
#[inline(always)]
fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[no_mangle]
#[inline(never)]
pub fn in_leaf(mut value: u64) -> u64 {
    for turn in 0..black_box(40_000_000u64) {
        value = black_box(value.wrapping_mul(31).wrapping_add(turn));
    }
    value
}

#[no_mangle]
#[inline(never)]
pub fn in_caller(function: &dyn Fn(u64) -> u64) -> u64 {
    black_box(function(1)) + 1
}

#[no_mangle]
#[inline(never)]
pub fn in_outer(function: &dyn Fn(u64) -> u64) -> u64 {
    black_box(in_caller(black_box(function))) + 3
}

#[no_mangle]
#[inline(never)]
pub fn in_thread_start() -> u64 {
    black_box(in_leaf(black_box(2))) + 4
}

fn main() {
    black_box(in_outer(&|value| black_box(in_leaf(value)) + 2));
    black_box(std::thread::spawn(in_thread_start).join().unwrap());
}
