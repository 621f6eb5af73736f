//! Tests the passes by comparing the printed IR of their output.

use vitriol_ir::*;

fn add_output(b: &Builder, ty: Type) -> Expr {
    b.global(b.add_global(Global::new("out", ty, Storage::Output)))
}

fn add_input(b: &Builder, ty: Type) -> Expr {
    b.global(b.add_global(Global::new("in", ty, Storage::Input)))
}

/// Validates `module` and returns the printed lines of its functions.
fn print_functions(module: &Module) -> Vec<String> {
    assert_eq!(validate_module(module), Ok(()));
    let listing = module.to_string();
    listing
        .lines()
        .skip_while(|line| !line.is_empty())
        .filter(|line| !line.is_empty())
        .map(|line| line.trim().into())
        .collect()
}

#[test]
fn dead_code_removal_drops_reads_of_inputs() {
    let mut module = Module::new(Stage::Fragment);
    module.functions.push(Function::new("unused", Type::Void));
    let b = Builder::new_main(&mut module);
    let source = add_input(&b, Type::FLOAT);
    let result = add_output(&b, Type::FLOAT);
    let unread = b.new_variable(source);
    b.if_then(b.op(Op::Less, &[unread, b.float(1.0)]), || {
        _ = b.new_variable(unread)
    });
    b.if_else(
        b.bool(false),
        || b.store(result, source),
        || b.store(result, b.float(2.0)),
    );
    b.push(Stmt::Return(None));
    b.store(result, source);
    pass::remove_dead_code(&mut module);
    assert_eq!(
        print_functions(&module),
        ["void main@0()", "out@1 = 2.0", "Return()"]
    );
    assert_eq!(
        pass::global_usage(&module),
        [
            pass::Usage::default(),
            pass::Usage {
                read: false,
                written: true
            }
        ]
    );
}

#[test]
fn code_appended_to_main_runs_after_an_early_return() {
    let mut module = Module::new(Stage::Vertex);
    Builder::new_main(&mut module).push(Stmt::Return(None));
    pass::append_to_main(&mut module, |b| b.store(add_output(b, Type::INT), b.int(1)));
    assert_eq!(
        print_functions(&module),
        [
            "void main@0()",
            "Return()",
            "void main@1()",
            "main@0()",
            "out@0 = 1"
        ]
    );
    assert_eq!(module.main, Some(FunctionId(1)));
}

#[test]
fn sampler_argument_becomes_index_into_flattened_array() {
    let sampler = Type::Sampler(ImageType::new(Dimension::D2));
    let mut module = Module::new(Stage::Fragment);
    let mut function = Function::new("levels", Type::INT);
    let parameter = function.add_parameter("s", sampler.clone(), Direction::In);
    let function = module.functions.push(function);
    let b = Builder::new(&mut module, function);
    b.push(Stmt::Return(Some(b.texture(Texture::new(
        TextureOp::Levels,
        b.local(parameter),
        None,
    )))));
    let b = Builder::new_main(&mut module);
    let samplers = b.add_global(Global::new(
        "grid",
        Type::array(Type::array(sampler, 3), 2),
        Storage::Uniform,
    ));
    b.call(
        function,
        &[b.index(
            b.index_constant(b.global(samplers), 1),
            add_input(&b, Type::INT),
        )],
    );
    assert_eq!(pass::specialize_opaque_parameters(&mut module), Ok(()));
    pass::flatten_resource_arrays(&mut module);
    pass::remove_dead_code(&mut module);
    assert_eq!(module.globals[samplers].ty.to_string(), "sampler2D[6]");
    let expected = [
        "void main@0()",
        "levels@1(in@1, %0)",
        "int levels@1(In int %1)",
        "Return(Levels(grid@0[Add(3u, uint(%1))]))",
    ];
    assert_eq!(print_functions(&module), expected);
}

#[test]
fn call_graph_detects_recursion() {
    let mut module = Module::new(Stage::Vertex);
    let b = Builder::new_main(&mut module);
    b.call(b.function_id(), &[]);
    assert_eq!(pass::call_order(&module), Err(FunctionId(0)));
    module.main = None;
    assert_eq!(pass::call_order(&module), Ok(Vec::new()));
    assert_eq!(pass::find_recursion(&module), Some(FunctionId(0)));
}

#[test]
fn validator_reports_mismatched_operand_types() {
    let mut module = Module::new(Stage::Vertex);
    let b = Builder::new_main(&mut module);
    b.store(
        add_output(&b, Type::VEC2),
        b.add(add_input(&b, Type::VEC2), add_input(&b, Type::VEC3)),
    );
    assert!(
        validate_module(&module).is_err_and(|invalid| invalid.0.ends_with("from (vec2, vec3)"))
    );
}

#[test]
fn constant_folding_accepts_undefined_operations() {
    let mut module = Module::new(Stage::Vertex);
    let b = Builder::new_main(&mut module);
    let fold = |op, operands: &[i32]| {
        b.constant_value(
            b.op(
                op,
                &operands
                    .iter()
                    .map(|&operand| b.int(operand))
                    .collect::<Vec<_>>(),
            ),
        )
    };
    assert_eq!(fold(Op::Div, &[i32::MIN, -1]), Some(i32::MIN.into()));
    assert_eq!(fold(Op::Mod, &[1, 0]), Some(0.into()));
    assert_eq!(fold(Op::ShiftLeft, &[1, -1]), Some(i32::MIN.into()));
    assert_eq!(fold(Op::BitfieldExtract, &[-1, 99, -5]), Some(0.into()));
}
