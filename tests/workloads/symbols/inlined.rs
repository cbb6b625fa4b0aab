// Inlined methods and iterators.
mod shapes {
    pub struct Square(pub u64);

    impl Square {
        #[inline(always)]
        fn area(&self) -> u64 {
            unsafe { std::ptr::read_volatile(&self.0) }.wrapping_mul(self.0)
        }

        #[inline(never)]
        pub fn total(&self) -> u64 {
            (0..self.0).map(|side| Square(side).area()).sum()
        }
    }
}

fn main() {
    println!("{}", shapes::Square(std::env::args().count() as u64).total());
}
