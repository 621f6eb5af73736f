//! Reads functions, and converts their structured control flow graphs to nested statements.

use super::{Instruction, Item, Reader, Result, invalid_module};
use foldhash::{HashMap, HashSet};
use rspirv::spirv::{Op as Spv, Word};
use std::collections::BTreeMap;
use std::iter::successors;
use vitriol_ir::limit::MAX_NESTING;
use vitriol_ir::*;

/// The basic blocks of a function that are not yet read. Structured control flow enters each block from one place only.
struct FunctionBody {
    blocks: HashMap<Word, Vec<Instruction>>,
    /// For each block, the variables of the `OpPhi`s that it is a predecessor of, and the id of the value to store in
    /// each.
    phi_stores: HashMap<Word, Vec<(Expr, Word)>>,
}

impl FunctionBody {
    /// Returns the label in `cases` that `case` falls through to, if any. The position of the default case follows from
    /// neither the block order nor the operand order of `OpSwitch`. `visited` collects the traversed blocks, each of
    /// which belongs to one case only.
    fn find_fall_through_target<T>(
        &self,
        case: Word,
        cases: &BTreeMap<Word, T>,
        exits: Exits,
        visited: &mut HashSet<Word>,
    ) -> Option<Word> {
        let mut pending = vec![case];
        while let Some(label) = pending.pop() {
            if exits.is_jump(label) {
                continue;
            } else if label != case && cases.contains_key(&label) {
                return Some(label);
            } else if !visited.insert(label) {
                continue;
            }
            let terminator = self.blocks.get(&label)?.last()?;
            match terminator.op {
                Spv::Branch => pending.extend(&terminator.words),
                Spv::BranchConditional => pending.extend(terminator.words_from(1).iter().take(2)),
                Spv::Switch => pending.extend(terminator.words_from(1).iter().step_by(2)),
                _ => {}
            }
        }
        None
    }
}

/// The labels at which the current region ends. A label is 0 if there is none.
#[derive(Clone, Copy, Default)]
struct Exits {
    /// The label that the region reaches without a jump: a selection's merge block, or the next case.
    end: Word,
    loop_merge: Word,
    loop_continue: Word,
    /// The merge block of a switch inside the innermost loop.
    switch_merge: Word,
    /// A variable to set when the loop is exited from a switch or from the continuing block, where `Break` cannot do
    /// so.
    break_flag: Option<Expr>,
    depth: usize,
}

impl Exits {
    fn is_jump(self, label: Word) -> bool {
        label != self.end
            && [self.loop_merge, self.loop_continue, self.switch_merge].contains(&label)
    }
}

impl Reader<'_> {
    /// Returns the IR function for `id`. The first call declares the function and queues it for reading.
    pub(super) fn get_or_declare_function(&mut self, id: Word) -> Result<FunctionId> {
        if let Some(&function) = self.functions.get(&id) {
            return Ok(function);
        }
        let source = self
            .definitions
            .get(&id)
            .ok_or_else(|| invalid_module(format!("%{id} is not a function")))?;
        let result = source
            .def
            .as_ref()
            .and_then(|definition| definition.result_type)
            .unwrap_or(0);
        let mut function = Function::new("", self.get_type(result)?);
        for parameter in source.parameters.iter().map(Instruction::from) {
            let ty = self.get_type(parameter.ty)?;
            let is_pointer = matches!(
                self.items.get(&parameter.ty),
                Some(Item::Type {
                    is_pointer: true,
                    ..
                })
            );
            let direction = if is_pointer && !ty.contains_opaque() {
                Direction::InOut
            } else {
                Direction::In
            };
            function.add_parameter("", ty, direction);
        }
        let function = self.b.module_mut().functions.push(function);
        self.functions.insert(id, function);
        self.pending.push(id);
        Ok(function)
    }

    pub(super) fn read_function(&mut self, id: Word) -> Result<()> {
        let source = self.definitions[&id];
        self.b.set_current_function(self.functions[&id]);
        let parameters = (0..).zip(&source.parameters);
        self.values = parameters
            .map(|(local, source)| (source.result_id.unwrap_or(0), self.b.local(LocalId(local))))
            .collect();
        let mut body = FunctionBody {
            blocks: HashMap::default(),
            phi_stores: HashMap::default(),
        };
        for block in &source.blocks {
            let instructions: Vec<Instruction> =
                block.instructions.iter().map(Instruction::from).collect();
            // Until the phi's own block is read, its id maps to the variable that its predecessors write.
            for phi in instructions
                .iter()
                .filter(|instruction| instruction.op == Spv::Phi)
            {
                let incoming = self.b.new_temporary(self.get_type(phi.ty)?);
                self.values.insert(phi.id, incoming);
                phi.words.chunks_exact(2).for_each(|pair| {
                    body.phi_stores
                        .entry(pair[1])
                        .or_default()
                        .push((incoming, pair[0]))
                });
            }
            body.blocks
                .insert(block.label_id().unwrap_or(0), instructions);
        }
        let entry = source.blocks.first().and_then(|block| block.label_id());
        self.read_region(
            &mut body,
            entry.ok_or_else(|| invalid_module(format!("function %{id} has no body")))?,
            Exits::default(),
        )
    }

    /// Reads the region that starts at `label` into a new IR block.
    fn read_nested_region(
        &mut self,
        body: &mut FunctionBody,
        label: Word,
        exits: Exits,
    ) -> Result<Block> {
        self.with_nested_block(exits, |reader, exits| {
            reader.read_region(body, label, exits)
        })
    }

    fn with_nested_block(
        &mut self,
        exits: Exits,
        read: impl FnOnce(&mut Self, Exits) -> Result<()>,
    ) -> Result<Block> {
        ensure!(
            exits.depth < MAX_NESTING,
            "control flow nests deeper than {MAX_NESTING} levels"
        );
        self.b.begin_block();
        read(
            self,
            Exits {
                depth: exits.depth + 1,
                ..exits
            },
        )?;
        Ok(self.b.end_block())
    }

    fn read_region(
        &mut self,
        body: &mut FunctionBody,
        mut label: Word,
        exits: Exits,
    ) -> Result<()> {
        while label != exits.end {
            if exits.is_jump(label) {
                self.push_jump(label, exits);
                break;
            }
            let instructions = body.blocks.remove(&label).ok_or_else(|| {
                invalid_module(format!("unstructured control flow at block %{label}"))
            })?;
            let next = match instructions
                .iter()
                .rfind(|instruction| instruction.op == Spv::LoopMerge)
            {
                Some(merge) => Some(self.read_loop(body, label, &instructions, merge, exits)?),
                None => self.read_basic_block(body, label, &instructions, exits)?,
            };
            let Some(next) = next else { break };
            label = next;
        }
        Ok(())
    }

    fn push_jump(&self, label: Word, exits: Exits) {
        let flag = exits.break_flag.filter(|_| label == exits.loop_merge);
        if let Some(flag) = flag {
            self.b.store(flag, self.b.bool(true));
        }
        if label == exits.loop_continue {
            self.b.push(Stmt::Continue);
        } else if flag.is_none() || exits.switch_merge != 0 {
            self.b.push(Stmt::Break);
        }
    }

    /// Reads one basic block, and returns the label at which the current region continues.
    fn read_basic_block(
        &mut self,
        body: &mut FunctionBody,
        label: Word,
        instructions: &[Instruction],
        exits: Exits,
    ) -> Result<Option<Word>> {
        let (terminator, non_terminators) = instructions
            .split_last()
            .ok_or_else(|| invalid_module(format!("block %{label} is empty")))?;
        non_terminators
            .iter()
            .try_for_each(|instruction| self.read_instruction(instruction))?;
        for (incoming, value) in body.phi_stores.remove(&label).unwrap_or_default() {
            self.b.store(incoming, self.get_value(value)?);
        }
        let merge = non_terminators
            .iter()
            .rfind(|instruction| instruction.op == Spv::SelectionMerge)
            .map(|merge| merge.get_word(0))
            .transpose()?;
        match (terminator.op, merge) {
            (Spv::Branch, _) => return terminator.get_word(0).map(Some),
            (Spv::BranchConditional, _) => {
                return self.read_conditional_branch(body, terminator, merge, exits);
            }
            (Spv::Switch, Some(merge)) => {
                return self
                    .read_switch(body, terminator, merge, exits)
                    .map(|()| Some(merge));
            }
            (Spv::Return, _) => self.b.push(Stmt::Return(None)),
            (Spv::ReturnValue, _) => self
                .b
                .push(Stmt::Return(Some(self.get_operand(terminator, 0)?))),
            (Spv::Kill | Spv::TerminateInvocation, _) => self.b.push(Stmt::Discard),
            (Spv::Unreachable, _) => {}
            _ => return Err(terminator.unsupported_error()),
        }
        Ok(None)
    }

    fn read_conditional_branch(
        &mut self,
        body: &mut FunctionBody,
        branch: &Instruction,
        merge: Option<Word>,
        exits: Exits,
    ) -> Result<Option<Word>> {
        let condition = self.get_operand(branch, 0)?;
        let targets = [branch.get_word(1)?, branch.get_word(2)?];
        if targets[0] == targets[1] && merge.is_none() {
            return Ok(Some(targets[0]));
        }
        // If one branch is only a jump, the other branch can follow the `if` without nesting.
        let jump_index = targets
            .iter()
            .position(|&target| exits.is_jump(target) && exits.loop_continue != 0);
        let next = merge.or(jump_index.map(|index| targets[1 - index]));
        let inner = Exits {
            end: next.unwrap_or(exits.end),
            ..exits
        };
        let accept = self.read_nested_region(body, targets[0], inner)?;
        let reject = self.read_nested_region(body, targets[1], inner)?;
        self.b.push(Stmt::If {
            condition,
            accept,
            reject,
        });
        Ok(next)
    }

    fn read_loop(
        &mut self,
        body: &mut FunctionBody,
        header: Word,
        instructions: &[Instruction],
        merge: &Instruction,
        outer: Exits,
    ) -> Result<Word> {
        let loop_merge = merge.get_word(0)?;
        let loop_continue = merge.get_word(1)?;
        let exits = Exits {
            loop_merge,
            loop_continue,
            depth: outer.depth,
            ..Exits::default()
        };
        let statements = self.with_nested_block(exits, |reader, exits| {
            match reader.read_basic_block(body, header, instructions, exits)? {
                Some(next) => reader.read_region(body, next, exits),
                None => Ok(()),
            }
        })?;
        let break_flag = self.b.new_variable(self.b.bool(false));
        let continuing = self.read_nested_region(
            body,
            loop_continue,
            Exits {
                end: header,
                loop_continue: 0,
                break_flag: Some(break_flag),
                ..exits
            },
        )?;
        self.b.push(Stmt::Loop {
            body: statements,
            continuing,
            break_if: Some(break_flag),
        });
        Ok(loop_merge)
    }

    fn read_switch(
        &mut self,
        body: &mut FunctionBody,
        branch: &Instruction,
        merge: Word,
        outer: Exits,
    ) -> Result<()> {
        let selector = self.get_operand(branch, 0)?;
        let mut values = BTreeMap::from([(branch.get_word(1)?, vec![None])]);
        branch
            .words_from(2)
            .chunks_exact(2)
            .for_each(|pair| values.entry(pair[1]).or_default().push(Some(pair[0])));
        let exits_loop = self.b.new_variable(self.b.bool(false));
        let exits = Exits {
            end: 0,
            switch_merge: merge,
            break_flag: Some(exits_loop),
            ..outer
        };
        let mut visited = HashSet::default();
        let fall_through_targets: HashMap<Word, Word> = values
            .keys()
            .filter_map(|&label| {
                Some((
                    label,
                    body.find_fall_through_target(label, &values, exits, &mut visited)?,
                ))
            })
            .collect();
        let entered_by_fall_through: HashSet<Word> =
            fall_through_targets.values().copied().collect();
        let chain_starts: Vec<Word> = values
            .keys()
            .copied()
            .filter(|label| !entered_by_fall_through.contains(label))
            .collect();
        let mut cases = Vec::new();
        for label in chain_starts.into_iter().flat_map(|first| {
            successors(Some(first), |label| {
                fall_through_targets.get(label).copied()
            })
        }) {
            let case_values = values.remove(&label).ok_or_else(|| {
                invalid_module(format!("multiple cases fall through to block %{label}"))
            })?;
            cases.extend(case_values.into_iter().map(|value| Case {
                value,
                body: Block::new(),
            }));
            let block = self.read_nested_region(
                body,
                label,
                Exits {
                    end: fall_through_targets.get(&label).copied().unwrap_or(0),
                    ..exits
                },
            )?;
            if let Some(last) = cases.last_mut() {
                last.body = block;
            }
        }
        self.b.push(Stmt::Switch { selector, cases });
        if outer.loop_continue != 0 {
            self.b
                .if_then(exits_loop, || self.push_jump(outer.loop_merge, outer));
        }
        Ok(())
    }
}
