//! Reflects atomic counters, and lowers them to words in storage blocks.

use foldhash::HashMap;
use vitriol_ir::{Global, Member, Module, Storage, Type};

use super::default_uniforms::create_uniform;
use super::table::Variable;
use crate::access::rewrite_accesses;
use crate::error::{Result, check_limit};
use crate::leaf::Leaf;
use crate::{Block, Limits, Reflection, Stages, UniformStorage};
use vitriol_ir::layout::LayoutRule;

/// The name of the `uint` uniform array that holds, for each counter buffer of a stage, the
/// distance in words from the start of the bound range to the GL offset, which need only be a
/// multiple of 4. The context supplies its values.
pub const COUNTER_OFFSETS_NAME: &str = "gl_CounterOffsets";

/// The buffer binding of an atomic counter, and its byte range in that buffer.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CounterRange {
    binding: u32,
    start: u32,
    end: u32,
}

fn get_counter_range(counter: &Variable) -> CounterRange {
    let qualifiers = &counter.global.qualifiers;
    let size = counter.global.ty.flat_length().saturating_mul(4);
    let offset = qualifiers.offset.unwrap_or(0);
    CounterRange {
        binding: qualifiers.binding.unwrap_or(0),
        start: offset,
        end: offset.saturating_add(size),
    }
}

/// Reflects and lowers the active counters and their buffers. Counter buffer slots follow the
/// storage block slots.
pub fn link_counters(
    variables: &[Variable],
    modules: &mut [Module],
    limits: &Limits,
    reflection: &mut Reflection,
) -> Result {
    let mut counters: Vec<_> = variables
        .iter()
        .filter(|variable| *variable.global.ty.without_arrays() == Type::AtomicUint)
        .collect();
    counters.sort_by_key(|counter| get_counter_range(counter));
    for pair in counters.windows(2) {
        let a = get_counter_range(pair[0]);
        let b = get_counter_range(pair[1]);
        ensure!(
            a.binding != b.binding || a.end <= b.start,
            "atomic counters `{}` and `{}` overlap",
            pair[0].global.name,
            pair[1].global.name
        );
    }
    counters.retain(|counter| counter.is_active());

    let mut buffers = Vec::with_capacity(counters.len());
    for counter in &counters {
        let CounterRange {
            binding,
            start,
            end,
        } = get_counter_range(counter);
        ensure!(
            binding < limits.counter_buffer_bindings,
            "atomic counter buffer binding {binding} must be less than {}",
            limits.counter_buffer_bindings
        );
        check_limit(
            limits.counter_buffer_size,
            end,
            format_args!("bytes in atomic counter buffer {binding}"),
        )?;
        if reflection
            .counter_buffers
            .last()
            .is_none_or(|buffer| buffer.binding != binding)
        {
            let buffer = Block {
                name: String::new(),
                binding,
                size: 0,
                members: Vec::new(),
                stages: Stages::default(),
            };
            reflection.counter_buffers.push(buffer);
        }
        let index = reflection.counter_buffers.len() - 1;
        let buffer = &mut reflection.counter_buffers[index];
        buffer.size = end;
        buffer.stages.0 |= counter.stages().0;
        let global = &counter.global;
        let mut offset = start;
        for leaf in Leaf::root(&*global.name, &global.ty, &global.qualifiers).collect_leaves() {
            buffer.members.push(reflection.uniforms.len() as u32);
            reflection.uniforms.push(create_uniform(
                &leaf,
                counter,
                UniformStorage::AtomicCounter {
                    buffer: index as u32,
                    offset,
                },
            ));
            offset += 4 * leaf.ty.flat_length();
        }
        buffers.push(index as u32);
    }
    let count_stages = |stages: Stages| stages.0.count_ones();
    let total: u32 = counters
        .iter()
        .map(|counter| counter.global.ty.flat_length() * count_stages(counter.stages()))
        .sum();
    check_limit(limits.counters, total, format_args!("atomic counters"))?;
    let total: u32 = reflection
        .counter_buffers
        .iter()
        .map(|buffer| count_stages(buffer.stages))
        .sum();
    check_limit(
        limits.counter_buffers,
        total,
        format_args!("atomic counter buffers"),
    )?;

    for module in modules {
        let stage_reflection = &mut reflection.per_stage[module.stage as usize];
        let mut counter_slots = HashMap::default();
        for (counter, &buffer) in counters.iter().zip(&buffers) {
            let Some(id) = counter.stage_globals[module.stage as usize] else {
                continue;
            };
            if stage_reflection.counter_buffers.last() != Some(&buffer) {
                stage_reflection.counter_buffers.push(buffer);
            }
            counter_slots.insert(
                id,
                (
                    stage_reflection.counter_buffers.len() as u32 - 1,
                    get_counter_range(counter).start / 4,
                ),
            );
        }
        if !counter_slots.is_empty() {
            lower_counters(
                module,
                &counter_slots,
                stage_reflection.storage_blocks.len() as u32,
                stage_reflection.counter_buffers.len() as u32,
            );
        }
    }
    Ok(())
}

/// `counter_slots` maps each counter to its buffer index within the stage, and to its first word.
fn lower_counters(
    module: &mut Module,
    counter_slots: &HashMap<vitriol_ir::GlobalId, (u32, u32)>,
    first_slot: u32,
    buffer_count: u32,
) {
    let ty = Type::new_block(
        "gl_Counters",
        vec![Member::new("words", Type::array(Type::UINT, None))],
    );
    let ty = LayoutRule::Std430.lay_out(&ty, false, None).ty;
    let block = |slot| {
        module.globals.push(Global {
            slot: Some(slot),
            ..Global::new("", ty.clone(), Storage::Buffer)
        })
    };
    let blocks: Vec<_> = (first_slot..first_slot + buffer_count).map(block).collect();
    let offsets = module.globals.push(Global::new(
        COUNTER_OFFSETS_NAME,
        Type::array(Type::UINT, buffer_count),
        Storage::Uniform,
    ));
    rewrite_accesses(module, |b, access, expr| {
        let &(buffer, first_word) = counter_slots
            .get(&access.global)
            .filter(|_| b.type_of(expr) == Type::AtomicUint)?;
        let word = b.add(
            b.index_constant(b.global(offsets), buffer),
            b.add(b.uint(first_word), access.build_flat_index(b)),
        );
        Some(b.index(b.member(b.global(blocks[buffer as usize]), 0), word))
    });
}
