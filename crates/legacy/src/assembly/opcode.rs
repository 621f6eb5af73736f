//! The opcodes of the assembly languages, with their stages and operand formats.

use vitriol_ir::state_token::AssemblyStage;

/// The operand format of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    Vectors(usize),
    Scalars(usize),
    ExtendedSwizzle,
    Sample,
    Kill,
    Address,
}

const BOTH: Option<AssemblyStage> = None;
const VERTEX: Option<AssemblyStage> = Some(AssemblyStage::Vertex);
const FRAGMENT: Option<AssemblyStage> = Some(AssemblyStage::Fragment);

macro_rules! opcodes {
    ($($opcode:ident $name:literal $stage:ident $operands:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode { $($opcode),* }

        fn find_by_name(name: &str) -> Option<(Opcode, Option<AssemblyStage>, Operands)> {
            use Operands::*;
            match name {
                $($name => Some((Opcode::$opcode, $stage, $operands)),)*
                _ => None,
            }
        }
    };
}

opcodes! {
    Abs "ABS" BOTH Vectors(1);
    Add "ADD" BOTH Vectors(2);
    Arl "ARL" VERTEX Address;
    Cmp "CMP" FRAGMENT Vectors(3);
    Cos "COS" FRAGMENT Scalars(1);
    Dp3 "DP3" BOTH Vectors(2);
    Dp4 "DP4" BOTH Vectors(2);
    Dph "DPH" BOTH Vectors(2);
    Dst "DST" BOTH Vectors(2);
    Ex2 "EX2" BOTH Scalars(1);
    Exp "EXP" VERTEX Scalars(1);
    Flr "FLR" BOTH Vectors(1);
    Frc "FRC" BOTH Vectors(1);
    Kil "KIL" FRAGMENT Kill;
    Lg2 "LG2" BOTH Scalars(1);
    Lit "LIT" BOTH Vectors(1);
    Log "LOG" VERTEX Scalars(1);
    Lrp "LRP" FRAGMENT Vectors(3);
    Mad "MAD" BOTH Vectors(3);
    Max "MAX" BOTH Vectors(2);
    Min "MIN" BOTH Vectors(2);
    Mov "MOV" BOTH Vectors(1);
    Mul "MUL" BOTH Vectors(2);
    Pow "POW" BOTH Scalars(2);
    Rcp "RCP" BOTH Scalars(1);
    Rsq "RSQ" BOTH Scalars(1);
    Scs "SCS" FRAGMENT Scalars(1);
    Sge "SGE" BOTH Vectors(2);
    Sin "SIN" FRAGMENT Scalars(1);
    Slt "SLT" BOTH Vectors(2);
    Sub "SUB" BOTH Vectors(2);
    Swz "SWZ" BOTH ExtendedSwizzle;
    Tex "TEX" FRAGMENT Sample;
    Txb "TXB" FRAGMENT Sample;
    Txp "TXP" FRAGMENT Sample;
    Xpd "XPD" BOTH Vectors(2);
}

/// Returns the opcode called `word` in `stage`, its operand format, and whether it has the `_SAT` suffix.
pub fn find_opcode(word: &str, stage: AssemblyStage) -> Option<(Opcode, Operands, bool)> {
    let unsaturated = word
        .strip_suffix("_SAT")
        .filter(|&name| stage == AssemblyStage::Fragment && name != "KIL");
    let (opcode, required_stage, operands) = find_by_name(unsaturated.unwrap_or(word))?;
    required_stage
        .is_none_or(|required_stage| required_stage == stage)
        .then_some((opcode, operands, unsaturated.is_some()))
}
