//! Occlusion queries, conditional rendering and transform feedback, which stay active across other operations.

use super::programs::use_program;
use super::sequence::Sequence;
use crate::harness::*;

const TARGETS: [u32; 4] = [
    gl::SAMPLES_PASSED,
    gl::ANY_SAMPLES_PASSED,
    gl::SAMPLES_PASSED,
    gl::ANY_SAMPLES_PASSED,
];

#[derive(Clone, Copy)]
struct Feedback {
    program: usize,
    is_paused: bool,
}

#[derive(Default)]
pub struct Queries {
    /// One for each of `TARGETS`.
    occlusion: [u32; TARGETS.len()],
    has_result: [bool; TARGETS.len()],
    /// These two are indices into `occlusion`.
    active: Option<usize>,
    condition: Option<usize>,
    primitives_written: u32,
    feedback: Option<Feedback>,
}

impl Queries {
    pub fn new() -> Self {
        let occlusion = TARGETS.map(|_| generate_name(gl::GenQueries));
        Self {
            occlusion,
            primitives_written: generate_name(gl::GenQueries),
            ..Self::default()
        }
    }

    pub fn delete(&self) {
        // SAFETY: each count is that of its names.
        unsafe {
            gl::DeleteQueries(TARGETS.len() as i32, self.occlusion.as_ptr());
            gl::DeleteQueries(1, &self.primitives_written);
        }
    }

    pub fn is_conditional(&self) -> bool {
        self.condition.is_some()
    }

    pub fn has_open_feedback(&self) -> bool {
        self.feedback.is_some()
    }

    pub fn is_capturing(&self) -> bool {
        self.feedback.is_some_and(|feedback| !feedback.is_paused)
    }
}

fn print_result(sequence: &Sequence, query: u32) {
    let mut result = 0;
    // SAFETY: the result is one integer.
    unsafe { gl::GetQueryObjectuiv(query, gl::QUERY_RESULT, &mut result) };
    sequence.print_digest(&format!("query result {result}"), &[]);
}

fn end_occlusion_query(queries: &mut Queries) {
    if let Some(index) = queries.active.take() {
        queries.has_result[index] = true;
        // SAFETY: the command takes no pointer.
        unsafe { gl::EndQuery(TARGETS[index]) };
    }
}

pub fn toggle_occlusion_query(sequence: &mut Sequence) {
    let queries = &mut sequence.bindings.queries;
    if queries.active.is_some() {
        return end_occlusion_query(queries);
    }
    let index = sequence.random.next_index(TARGETS.len());
    let query = queries.occlusion[index];
    let (buffer, offset) = sequence.buffers.pick_range(&mut sequence.random, 4);
    match sequence.random.next_below(4) {
        0 if queries.has_result[index] => print_result(sequence, query),
        // SAFETY: the command takes no pointer.
        1 if queries.has_result[index] => unsafe {
            gl::GetQueryBufferObjectuiv(query, buffer, gl::QUERY_RESULT, offset)
        },
        _ if queries.condition == Some(index) => {}
        _ => {
            queries.active = Some(index);
            queries.has_result[index] = false;
            // SAFETY: the command takes no pointer.
            unsafe { gl::BeginQuery(TARGETS[index], query) };
        }
    }
}

fn end_conditional_render(queries: &mut Queries) {
    if queries.condition.take().is_some() {
        // SAFETY: the command takes no arguments.
        unsafe { gl::EndConditionalRender() };
    }
}

pub fn toggle_conditional_render(sequence: &mut Sequence) {
    let queries = &mut sequence.bindings.queries;
    let index = sequence.random.next_index(TARGETS.len());
    if queries.is_conditional() {
        end_conditional_render(queries);
    } else if queries.has_result[index] {
        queries.condition = Some(index);
        let mode = sequence
            .random
            .pick(&[gl::QUERY_WAIT, gl::QUERY_WAIT_INVERTED]);
        // SAFETY: the command takes no pointer.
        unsafe { gl::BeginConditionalRender(queries.occlusion[index], mode) };
    }
}

fn end_transform_feedback(sequence: &mut Sequence) {
    if sequence.bindings.queries.feedback.take().is_some() {
        // SAFETY: the commands take no pointer.
        unsafe {
            gl::EndTransformFeedback();
            gl::EndQuery(gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN);
        }
        print_result(sequence, sequence.bindings.queries.primitives_written);
    }
}

pub fn toggle_transform_feedback(sequence: &mut Sequence) {
    let Sequence {
        random,
        bindings,
        buffers,
        ..
    } = sequence;
    let Some(feedback) = bindings.queries.feedback else {
        bindings.queries.feedback = Some(Feedback {
            program: bindings.program,
            is_paused: false,
        });
        let offset = 4 * random.next_below(16) as isize;
        let size = 12 * (1 + random.next_below(60) as isize);
        // SAFETY: the commands take no pointer.
        return unsafe {
            gl::BindBufferRange(
                gl::TRANSFORM_FEEDBACK_BUFFER,
                0,
                buffers.feedback,
                offset,
                size,
            );
            gl::BeginQuery(
                gl::TRANSFORM_FEEDBACK_PRIMITIVES_WRITTEN,
                bindings.queries.primitives_written,
            );
            gl::BeginTransformFeedback(gl::TRIANGLES);
        };
    };
    if random.next_below(2) == 0 {
        return end_transform_feedback(sequence);
    }
    bindings.queries.feedback = Some(Feedback {
        is_paused: !feedback.is_paused,
        ..feedback
    });
    // SAFETY: the commands take no arguments.
    unsafe {
        if feedback.is_paused {
            use_program(sequence, feedback.program);
            gl::ResumeTransformFeedback();
        } else {
            gl::PauseTransformFeedback();
        }
    }
}

/// Ends what must not be active when the context or its shared objects change.
pub fn end_all(sequence: &mut Sequence) {
    end_occlusion_query(&mut sequence.bindings.queries);
    end_conditional_render(&mut sequence.bindings.queries);
    end_transform_feedback(sequence);
    let queries = &sequence.bindings.queries;
    for (query, _) in queries
        .occlusion
        .into_iter()
        .zip(queries.has_result)
        .filter(|(_, has_result)| *has_result)
    {
        print_result(sequence, query);
    }
}
