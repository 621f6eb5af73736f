//! Makes 1D samplers and images 2D, for devices that store 1D textures as 2D images with one row.

use std::sync::Arc;

use vitriol_ir::*;

pub fn lower(module: &mut Module) {
    let has_1d_types = module.functions.iter().any(|function| {
        let mut nodes = function.expressions.iter();
        nodes.any(|node| get_1d_image(node.ty.without_arrays()).is_some())
    });
    if !has_1d_types {
        return;
    }
    pass::rewrite_expressions(module, |b, expr| match b.kind_of(expr) {
        ExprKind::Texture(texture) => lower_texture_operation(b, *texture),
        ExprKind::Texel {
            image,
            coordinate,
            sample,
        } => {
            get_1d_image(&b.type_of(image))?;
            Some(b.texel(image, insert_row(b, coordinate, b.int(0)), sample))
        }
        _ => None,
    });
    for global in module.globals.iter_mut() {
        convert_type(&mut global.ty);
    }
    for function in module.functions.iter_mut() {
        convert_type(&mut function.result);
        for local in function.locals.iter_mut() {
            convert_type(&mut local.ty);
        }
        for node in function.expressions.iter_mut() {
            convert_type(&mut node.ty);
        }
    }
}

fn get_1d_image(ty: &Type) -> Option<ImageType> {
    ty.as_image()
        .filter(|image| image.dimension == Dimension::D1)
}

fn convert_type(ty: &mut Type) {
    if get_1d_image(ty.without_arrays()).is_none() {
        return;
    }
    match ty {
        Type::Array(array) => convert_type(&mut Arc::make_mut(array).element),
        Type::Sampler(image) | Type::Image(image) => image.dimension = Dimension::D2,
        _ => {}
    }
}

/// Inserts `row` after the first component of `coordinate`, and before the layer if it has one.
fn insert_row(b: &Builder, coordinate: Expr, row: Expr) -> Expr {
    if b.type_of(coordinate).is_vector() {
        let [column, layer] = [0, 1].map(|component| b.swizzle(coordinate, &[component]));
        b.construct_vector(&[column, row, layer])
    } else {
        b.construct_vector(&[coordinate, row])
    }
}

fn lower_texture_operation(b: &Builder, mut texture: Texture) -> Option<Expr> {
    let image = get_1d_image(&b.type_of(texture.sampler))?;
    // Filtering at the exact center of the row gives the border above and below it no weight. So the row coordinate
    // must not be divided.
    if let Some(projector) = texture.projector.take() {
        texture.coordinate = texture.coordinate.map(|value| b.div(value, projector));
        texture.reference = texture.reference.map(|value| b.div(value, projector));
    }
    let row = match texture.op {
        TextureOp::Fetch => b.int(0),
        _ => b.float(0.5),
    };
    texture.coordinate = texture.coordinate.map(|value| insert_row(b, value, row));
    texture.offset = texture.offset.map(|value| insert_row(b, value, b.int(0)));
    texture.gradients = texture
        .gradients
        .map(|gradients| gradients.map(|value| insert_row(b, value, b.float(0.0))));

    let is_size_query = texture.op == TextureOp::Size;
    let ty = texture.result_type(ImageType {
        dimension: Dimension::D2,
        ..image
    });
    let result = b.add_expression(ExprKind::Texture(Box::new(texture)), ty);
    Some(match (is_size_query, image.arrayed) {
        (true, true) => b.swizzle(result, &[0, 2]),
        (true, false) => b.swizzle(result, &[0]),
        (false, _) => result,
    })
}
