//! The encodings SOP1, SOP2, SOPC, SOPK, SOPP and SMEM.

use super::Decoder;
use super::operand::LITERAL;
use crate::mnemonic::{memory::element_named, scalar::signature};
use crate::register::{EXEC, NULL, SCC, VCC};
use crate::{Action, Control, HardwareField, Operand, Scalar, ScalarLoad, ScalarOp, Type};

impl Decoder {
    pub(super) fn scalar(&mut self) -> Option<Action> {
        let (first, second) = (self.field(0, 8), self.field(8, 8));
        match self.field(23, 7) {
            0x7f => {
                let mnemonic = self.look_up("sopp", self.field(16, 7))?;
                self.program_control(mnemonic).map(Action::Control)
            }
            0x7e => {
                let mnemonic = self.look_up("sopc", self.field(16, 7))?;
                if mnemonic == "s_set_gpr_idx_on" {
                    let index = Some(self.operand(first, Type::U32));
                    let enable = Some(second as u8 & 15);
                    return Some(Action::Control(Control::Indexing { index, enable }));
                }
                self.scalar_alu(mnemonic, NULL, &[first, second])
            }
            0x7d => {
                let mnemonic = self.look_up("sop1", second)?;
                match self.unary_control(mnemonic) {
                    Some(control) => Some(Action::Control(control)),
                    None => self.scalar_alu(mnemonic, self.scalar_at(16), &[first]),
                }
            }
            opcode @ 0x60.. => {
                let mnemonic = self.look_up("sopk", opcode - 0x60)?;
                match self.immediate_control(mnemonic) {
                    Some(control) => Some(Action::Control(control)),
                    None => self.immediate_alu(mnemonic),
                }
            }
            opcode => {
                let mnemonic = self.look_up("sop2", opcode)?;
                self.scalar_alu(mnemonic, self.scalar_at(16), &[first, second])
            }
        }
    }

    fn scalar_alu(&mut self, mnemonic: &str, destination: u8, codes: &[u32]) -> Option<Action> {
        self.has_literal = codes.contains(&LITERAL);
        let (op, destination_type, types) = signature(mnemonic)?;
        let mut sources = types.map(|ty| (Operand::NULL, ty));
        for ((operand, ty), &code) in sources.iter_mut().zip(codes) {
            *operand = self.operand(code, *ty);
        }
        Some(Action::Scalar(Scalar {
            op,
            destination,
            destination_type,
            sources,
        }))
    }

    fn immediate_alu(&self, mnemonic: &str) -> Option<Action> {
        let (op, ty, _) = signature(mnemonic)?;
        let register = self.scalar_at(16);
        let immediate = Operand::Constant(u64::from(match ty {
            Type::I32 => self.signed_field(0, 16) as u32,
            _ => self.field(0, 16),
        }));
        let (destination, operands) = match op {
            ScalarOp::Move | ScalarOp::MoveIf => (register, [immediate, Operand::NULL]),
            ScalarOp::Compare(_) => (NULL, [Operand::Scalar(register), immediate]),
            _ => (register, [Operand::Scalar(register), immediate]),
        };
        let sources = operands.map(|operand| (operand, ty));
        Some(Action::Scalar(Scalar {
            op,
            destination,
            destination_type: ty,
            sources,
        }))
    }

    fn branch_offset(&self) -> i32 {
        self.signed_field(0, 16) * 4
    }

    fn program_control(&self, mnemonic: &str) -> Option<Control> {
        let (offset, immediate) = (self.branch_offset(), self.field(0, 16) as u16);
        let branch_if = |register, zero| Control::BranchIf {
            register,
            zero,
            offset,
        };
        let set_mode = |offset| Control::SetField {
            field: HardwareField {
                register: HardwareField::MODE,
                offset,
                bits: 4,
            },
            source: Operand::Constant(immediate.into()),
        };
        let indexing = |enable| Control::Indexing {
            index: None,
            enable: Some(enable),
        };
        Some(match mnemonic.strip_prefix("s_")? {
            "branch" => Control::Branch { offset, link: NULL },
            "cbranch_scc0" => branch_if(SCC, true),
            "cbranch_scc1" => branch_if(SCC, false),
            "cbranch_vccz" => branch_if(VCC, true),
            "cbranch_vccnz" => branch_if(VCC, false),
            "cbranch_execz" => branch_if(EXEC, true),
            "cbranch_execnz" => branch_if(EXEC, false),
            "barrier" => Control::Barrier,
            "sleep" => Control::Sleep,
            "endpgm" => Control::End,
            "trap" => Control::Trap(immediate & 0xff),
            "sendmsg" => Control::Message(immediate),
            "round_mode" => set_mode(0),
            "denorm_mode" => set_mode(4),
            "set_gpr_idx_off" => indexing(0),
            "set_gpr_idx_mode" => indexing(immediate as u8 & 15),
            // CDNA counts loads and stores together, in two parts of the field.
            "waitcnt" if !self.rdna && immediate & 0xc00f == 0 => Control::WaitForWrites,
            "wait_idle" => Control::WaitForWrites,
            "nop"
            | "waitcnt"
            | "waitcnt_depctr"
            | "delay_alu"
            | "clause"
            | "set_inst_prefetch_distance"
            | "setprio"
            | "wakeup"
            | "icache_inv"
            | "incperflevel"
            | "decperflevel"
            | "ttracedata"
            | "ttracedata_imm" => Control::Nop,
            // No debugger is ever attached.
            name if name.starts_with("cbranch_cdbg") => Control::Nop,
            _ => return None,
        })
    }

    fn unary_control(&mut self, mnemonic: &str) -> Option<Control> {
        let (destination, code) = (self.scalar_at(16), self.field(0, 8));
        let query = |words| Control::Query {
            message: code as u8,
            destination,
            words,
        };
        Some(match mnemonic {
            "s_getpc_b64" => Control::GetPc { destination },
            "s_setpc_b64" => Control::Jump {
                target: self.operand(code, Type::U64),
                link: NULL,
            },
            "s_swappc_b64" => Control::Jump {
                target: self.operand(code, Type::U64),
                link: destination,
            },
            "s_sendmsg_rtn_b32" => query(1),
            "s_sendmsg_rtn_b64" => query(2),
            "s_set_gpr_idx_idx" => Control::Indexing {
                index: Some(self.operand(code, Type::U32)),
                enable: None,
            },
            _ => return None,
        })
    }

    fn immediate_control(&mut self, mnemonic: &str) -> Option<Control> {
        let register = self.scalar_at(16);
        let field = HardwareField {
            register: self.field(0, 6) as u8,
            offset: self.field(6, 5) as u8,
            bits: self.field(11, 5) as u8 + 1,
        };
        Some(match mnemonic {
            "s_getreg_b32" => Control::GetField {
                field,
                destination: register,
            },
            "s_setreg_b32" => Control::SetField {
                field,
                source: Operand::Scalar(register),
            },
            "s_setreg_imm32_b32" => Control::SetField {
                field,
                source: self.operand(LITERAL, Type::U32),
            },
            "s_call_b64" => Control::Branch {
                offset: self.branch_offset(),
                link: register,
            },
            "s_waitcnt_vscnt" => Control::WaitForWrites,
            _ if mnemonic == "s_version" || mnemonic.starts_with("s_waitcnt") => Control::Nop,
            _ => return None,
        })
    }

    pub(super) fn scalar_memory(&mut self) -> Option<Action> {
        let name = self
            .look_up("smem", self.field(18, 8))?
            .strip_prefix("s_")?;
        let destination = self.scalar_at(6);
        let control = |control| Some(Action::Control(control));
        let (verb, element) = name.rsplit_once('_').unwrap_or((name, ""));
        match verb {
            "load" | "buffer_load" => {}
            "memtime" | "memrealtime" => {
                return control(Control::ReadClock {
                    destination,
                    real_time: verb != "memtime",
                });
            }
            _ if name.starts_with("dcache") || name == "gl1_inv" => return control(Control::Fence),
            _ => return None,
        }
        let (has_register, has_immediate) =
            (self.rdna || self.flag(14), self.rdna || self.flag(17));
        Some(Action::ScalarLoad(ScalarLoad {
            destination,
            words: element_named(element)?.0 / 4,
            base: self.field(0, 6) as u8 * 2,
            buffer: verb == "buffer_load",
            scalar_offset: match (has_register, has_immediate) {
                (true, _) => self.scalar_at(57),
                (false, true) => NULL,
                (false, false) => self.scalar_at(32),
            },
            offset: if has_immediate {
                self.signed_field(32, 21)
            } else {
                0
            },
        }))
    }
}
