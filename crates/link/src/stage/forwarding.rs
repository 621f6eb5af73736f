//! Overload resolution across compilation units. A prototype that no unit defines with exactly its parameter types
//! gets a body that calls the definition to which its parameters convert.

use vitriol_ir::overload::{ArgumentMatch, Candidate, Conversions, Resolution, select_candidate};
use vitriol_ir::{Builder, Direction, Function, FunctionId, Module};

use crate::declaration::TypeComparison;

/// `overloads` are all functions of one name. A prototype with no unique match stays undefined.
pub fn forward_prototypes(module: &mut Module, overloads: &[FunctionId]) {
    let conversions = module.info.conversions;
    let (definitions, prototypes): (Vec<FunctionId>, Vec<FunctionId>) = overloads
        .iter()
        .partition(|&&id| module.functions[id].defined);
    for prototype in prototypes {
        let match_definition = |(index, &definition): (usize, &FunctionId)| {
            let arguments = match_parameters(
                &module.functions[prototype],
                &module.functions[definition],
                conversions,
            )?;
            Some(Candidate { index, arguments })
        };
        let candidates: Vec<Candidate> = definitions
            .iter()
            .enumerate()
            .filter_map(match_definition)
            .collect();
        let Resolution::Converted(index) =
            select_candidate(&candidates, conversions == Conversions::Ranked)
        else {
            continue;
        };
        let definition = definitions[index];
        if TypeComparison::WITH_STRUCT_NAMES.types_match(
            &module.functions[prototype].result,
            &module.functions[definition].result,
        ) {
            build_forwarding_body(module, prototype, definition);
        }
    }
}

fn match_parameters(
    prototype: &Function,
    definition: &Function,
    conversions: Conversions,
) -> Option<Vec<ArgumentMatch>> {
    if prototype.parameters.len() != definition.parameters.len() {
        return None;
    }
    let pairs = prototype.parameters.iter().zip(&definition.parameters);
    pairs
        .map(|(declared, defined)| {
            let argument_type = &prototype.locals[declared.local].ty;
            let parameter_type = &definition.locals[defined.local].ty;
            if declared.direction != defined.direction {
                None
            } else if TypeComparison::WITH_STRUCT_NAMES.types_match(argument_type, parameter_type) {
                Some(ArgumentMatch::Exact)
            } else {
                conversions.match_argument(argument_type, parameter_type, defined.direction)
            }
        })
        .collect()
}

fn build_forwarding_body(module: &mut Module, prototype: FunctionId, definition: FunctionId) {
    module.functions[prototype].defined = true;
    let parameters = module.functions[prototype].parameters.clone();
    let defined_types: Vec<_> = module.functions[definition]
        .parameter_types()
        .cloned()
        .collect();
    let b = Builder::new(module, prototype);
    let mut arguments = Vec::new();
    for (parameter, defined_type) in parameters.iter().zip(defined_types) {
        let variable = b.local(parameter.local);
        arguments.push(match defined_type.scalar() {
            Some(scalar) if parameter.direction == Direction::In => b.convert(variable, scalar),
            Some(_) if parameter.direction == Direction::Out => b.new_temporary(defined_type),
            _ => variable,
        });
    }
    let result = b.call(definition, &arguments);
    for (parameter, argument) in parameters.iter().zip(arguments) {
        let variable = b.local(parameter.local);
        if let (Direction::Out, Some(scalar)) = (parameter.direction, b.type_of(variable).scalar())
        {
            b.store(variable, b.convert(argument, scalar));
        }
    }
    b.push(vitriol_ir::Stmt::Return(result));
}
