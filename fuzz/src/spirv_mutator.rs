//! Instruction- and operand-level mutation of SPIR-V, which keeps word counts valid.

use fastrand::Rng;

const HEADER_WORDS: usize = 5;
const BOUNDARY_VALUES: [u32; 8] = [0, 1, 2, 3, 64, 65_536, i32::MAX as u32, u32::MAX];
/// The last opcode of SPIR-V 1.3.
const LAST_OPCODE: u32 = 366;

fn split_instructions(mut words: &[u32]) -> Option<Vec<Vec<u32>>> {
    let mut instructions = Vec::new();
    while let Some(first) = words.first() {
        instructions.push(words.split_off(..(*first as usize >> 16).max(1))?.to_vec());
    }
    Some(instructions).filter(|instructions| !instructions.is_empty())
}

fn mutate_instructions(words: &[u32], rng: &mut Rng) -> Option<Vec<u32>> {
    let (header, rest) = words.split_at_checked(HEADER_WORDS)?;
    let mut instructions = split_instructions(rest)?;
    let [index, other_index] = [(); 2].map(|()| rng.usize(..instructions.len()));
    let donor = instructions[other_index].clone();
    let target = &mut instructions[index];
    let operand = rng.usize(1..target.len().max(2)).min(target.len() - 1);
    match rng.u8(..12) {
        0..3 => target[operand] = rng.u32(..header[3].clamp(1, 1000)),
        3..5 => target[operand] = target[operand].wrapping_add_signed(rng.i32(-3..=3)),
        5 => target[operand] = rng.choice(BOUNDARY_VALUES)?,
        6 => target[operand] = rng.choice(donor)?,
        7 => target[0] = target[0].wrapping_add_signed(rng.i32(-4..=4)),
        8 => target[0] = rng.u32(..=LAST_OPCODE),
        9 => target.push(rng.u32(..8)),
        10 => instructions.insert(index, donor),
        _ => drop(instructions.remove(index)),
    }
    instructions
        .iter_mut()
        .for_each(|words| words[0] = words[0] & 0xffff | (words.len() as u32) << 16);
    Some([header, &instructions.concat()].concat())
}

/// Mutates the first `size` bytes of `data`, and returns the new size. For
/// [`libfuzzer_sys::fuzz_mutator`].
pub fn mutate_spirv(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let words = vitriol_spirv::decode_words(&data[..size]).filter(|_| rng.u8(..12) > 0);
    let Some(words) = words
        .and_then(|words| mutate_instructions(&words, &mut rng))
        .filter(|words| words.len() * 4 <= max_size)
    else {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    };
    data.iter_mut()
        .zip(words.iter().flat_map(|word| word.to_le_bytes()))
        .for_each(|(to, from)| *to = from);
    words.len() * 4
}
