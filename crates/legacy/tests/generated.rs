//! Checks that random fixed-function keys and mutated assembly programs produce valid IR or a parse error.

use vitriol_ir::{AssemblyStage, validate_module};
use vitriol_legacy::assembly::Program;
use vitriol_legacy::fixed::*;
use vitriol_legacy::{FogMode, TextureTarget, TextureUse};

/// A linear congruential generator, so that every run tests the same cases.
struct Rng(u64);

impl Rng {
    fn next_below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.next_below(choices.len())]
    }

    fn next_bool(&mut self) -> bool {
        self.choose(&[false, true])
    }

    fn next_option<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.next_bool().then(|| generate(self))
    }

    fn next_tex_coord_key(&mut self) -> TexCoordKey {
        use TexGenMode::*;
        let modes = [ObjectLinear, EyeLinear, ReflectionMap, NormalMap, SphereMap];
        let generated =
            [5, 5, 4, 2].map(|allowed| self.next_option(|rng| rng.choose(&modes[..allowed])));
        TexCoordKey {
            generated,
            transformed: self.next_bool(),
        }
    }

    fn next_combiner(&mut self) -> Combiner {
        use {CombineFunction::*, CombineSource::*};
        let function = self.choose(&[
            Replace,
            Modulate,
            AddSigned,
            Interpolate,
            Dot3Rgba,
            ModulateSubtract,
            AddProducts,
        ]);
        let arguments = [0, 1, 2, 7].map(|unit| {
            let source = self.choose(&[Previous, Texture(unit), Constant, PrimaryColor, Zero, One]);
            CombineArgument {
                source,
                alpha: self.next_bool(),
                complement: self.next_bool(),
            }
        });
        Combiner {
            function,
            arguments,
            shift: self.choose(&[0, 1, 2]),
        }
    }

    fn next_unit_key(&mut self) -> UnitKey {
        use TextureTarget::*;
        let target = self.choose(&[D1, D2, Rectangle, D3, Cube]);
        let texture = TextureUse {
            target,
            shadow: self.next_bool() && !matches!(target, D3 | Cube),
        };
        UnitKey {
            texture,
            rgb: self.next_combiner(),
            alpha: self.next_combiner(),
        }
    }
}

#[test]
fn random_fixed_function_keys_produce_valid_ir() {
    let rng = &mut Rng(1);
    for _ in 0..50 {
        let vertex = VertexKey {
            flags: VertexFlags::from_bits_truncate(rng.next_below(1 << 16) as u16),
            lights: std::array::from_fn(|_| {
                LightFlags::from_bits_truncate(rng.next_below(16) as u8)
            }),
            color_material: MaterialSet(rng.next_below(1 << 8) as u16),
            vertex_material: MaterialSet(rng.next_below(1 << MaterialSet::PROPERTIES) as u16),
            fog: rng.next_option(|rng| {
                rng.choose(&[FogSource::Attribute, FogSource::EyeDepth, FogSource::Radial])
            }),
            tex_coords: std::array::from_fn(|_| rng.next_option(Rng::next_tex_coord_key)),
        };
        validate_module(&vertex.to_module())
            .unwrap_or_else(|error| panic!("{error:?} for {vertex:?}"));
        let fragment = FragmentKey {
            units: std::array::from_fn(|_| rng.next_option(Rng::next_unit_key)),
            color_sum: rng.next_bool(),
            fog: rng.next_option(|rng| rng.choose(&[FogMode::Linear, FogMode::Exp, FogMode::Exp2])),
            unclamped: rng.next_bool(),
            image: rng.next_option(|rng| {
                use vitriol_legacy::pixel_rectangle::ImageKind::*;
                rng.choose(&[Bitmap, Color, ScaledColor, Depth, Stencil, StencilBits])
            }),
        };
        validate_module(&fragment.to_module())
            .unwrap_or_else(|error| panic!("{error:?} for {fragment:?}"));
    }
}

const VERTEX: &str = "!!ARBvp1.0 ADDRESS a ; TEMP t , u ; PARAM m [ ] = { state.matrix.mvp , 1 , program.local[0..3] } ;
    ARL a.x , vertex.color .x ; DPH t .xz , - m [ a.x - 1 ] , vertex.position ; LIT u , t .wzyx ; LOG t , u .y ;
    SWZ result.color.back , t , 0 , - 1 , x , w ; XPD result.texcoord [ 7 ] , u , { 1 , 2e9 } ; EXP result.fogcoord , t .x ; END";
const FRAGMENT: &str = "!!ARBfp1.0 OPTION ARB_fog_exp ; OPTION ARB_fragment_program_shadow ; TEMP t , u ;
    TXP t , fragment.texcoord [ 1 ] , texture [ 2 ] , SHADOW2D ; TXB u , t , texture , CUBE ; KIL - u .rgba ;
    SCS_SAT t .xy , fragment.fogcoord .x ; CMP result.color , t , u , fragment.position ; POW result.depth .z , t .x , u .w ; END";

#[test]
fn mutated_programs_produce_valid_ir_or_error() {
    let rng = &mut Rng(2);
    let mut accepted_count = 0;
    for (text, stage) in [
        (VERTEX, AssemblyStage::Vertex),
        (FRAGMENT, AssemblyStage::Fragment),
    ] {
        let words: Vec<_> = text.split_whitespace().collect();
        for mutation_count in [0].into_iter().chain([1, 1, 2].repeat(500)) {
            let mut mutated = words.clone();
            for _ in 0..mutation_count {
                let replacements = [
                    rng.choose(&words),
                    rng.choose(&words),
                    "",
                    "99999999999",
                    "\u{e9}\0",
                    "#",
                ];
                mutated[rng.next_below(words.len())] = rng.choose(&replacements);
            }
            let mutated = mutated.join(" ");
            match Program::parse(mutated.as_bytes(), stage, 8) {
                Ok(program) => {
                    validate_module(&program.to_module())
                        .unwrap_or_else(|error| panic!("{error:?} for {mutated}"));
                    accepted_count += 1;
                }
                Err(error) => assert!(
                    mutation_count > 0 && error.offset <= mutated.len(),
                    "{error} for {mutated}"
                ),
            }
        }
    }
    assert!(accepted_count > 20);
}
