//! Scalar instructions.

use hipcov_isa::register::EXEC;
use hipcov_isa::{Operand, Scalar, ScalarLoad, ScalarOp, Type};

use super::Builder;
use crate::ops::{Addressing, Handler, Op, scalar, scalar_load};
use crate::wave::scalar::{SINK, ZERO};
use crate::wave::{readable, writable};
use crate::{PRIVATE_APERTURE, SHARED_APERTURE};

/// The register and the constant that stand for a source which is the same in every lane.
pub(super) fn uniform(operand: Operand) -> Option<(u8, u64)> {
    let aperture = |base: u64, limit: bool| (ZERO, if limit { base | 0xffff_ffff } else { base });
    match operand {
        Operand::Scalar(register) => Some((readable(register), 0)),
        Operand::Constant(bits) => Some((ZERO, bits)),
        Operand::SharedAperture { limit } => Some(aperture(SHARED_APERTURE, limit)),
        Operand::PrivateAperture { limit } => Some(aperture(PRIVATE_APERTURE, limit)),
        Operand::Vector(_) | Operand::Other => None,
    }
}

impl Builder {
    pub(super) fn push_scalars(
        &mut self,
        handler: Handler,
        destination: u8,
        sources: &[Operand],
    ) -> Option<&mut Op> {
        let op = self.push(handler);
        op.scalar_destination = writable(destination);
        for (index, &source) in sources.iter().enumerate() {
            (op.scalars[index], op.constants[index]) = uniform(source)?;
        }
        Some(op)
    }

    pub(super) fn move_scalar(&mut self, destination: u8, source: Operand, ty: Type) -> Option<()> {
        self.push_scalars(scalar::copy(ty), destination, &[source])
            .map(drop)
    }

    /// The type of a lane mask.
    pub(super) fn mask_type(&self) -> Type {
        if self.mode.wave64 {
            Type::U64
        } else {
            Type::U32
        }
    }

    pub(super) fn scalar(&mut self, instruction: &Scalar) -> Option<()> {
        let &Scalar {
            op,
            destination,
            destination_type,
            sources: [(first, ty), (second, _)],
        } = instruction;
        let exec = Operand::Scalar(EXEC);
        let handler = || scalar::handler(op, ty, destination_type);
        let (handler, written, second, detail) = match op {
            ScalarOp::Logic(logic) => (scalar::logic(logic, ty), destination, second, SINK),
            ScalarOp::SaveExec(logic) => {
                (scalar::logic(logic, ty), EXEC, exec, writable(destination))
            }
            ScalarOp::WriteExec(logic) => (scalar::logic(logic, ty), EXEC, exec, SINK),
            ScalarOp::Compare(condition) => (scalar::compare(ty), destination, second, condition.0),
            ScalarOp::ShiftAdd(amount) => (handler()?, destination, second, amount),
            ScalarOp::MoveIf | ScalarOp::SetBit(_) => {
                (handler()?, destination, Operand::Scalar(destination), 0)
            }
            _ => (handler()?, destination, second, 0),
        };
        self.push_scalars(handler, written, &[first, second])?
            .scalars[2] = detail;
        if let ScalarOp::WriteExec(_) = op {
            self.move_scalar(destination, exec, ty)?;
        }
        Some(())
    }

    pub(super) fn scalar_load(&mut self, load: &ScalarLoad) -> Option<()> {
        let sources = [load.base, load.scalar_offset].map(Operand::Scalar);
        let op = self.push_scalars(
            scalar_load::handler(load.words)?,
            load.destination,
            &sources,
        )?;
        op.constants[0] = i64::from(load.offset) as u64;
        op.addressing = if load.buffer {
            Addressing::Buffer
        } else {
            Addressing::Flat
        };
        Some(())
    }
}
