//! Binary operators.

use rust_decimal::Decimal;

use super::evaluator::{Evaluator, Scope};
use super::number;
use super::origin::{Form, Origin};
use super::syntax::{BinaryOperator, Expression};
use super::traced::{Data, Traced};
use super::types::Type;
use super::unknown::{Outcome, Stop};

impl Evaluator<'_> {
    pub(super) fn binary(
        &mut self,
        operator: BinaryOperator,
        operands: &[Expression; 2],
        scope: Scope,
        origin: &Origin,
    ) -> Outcome<Traced> {
        use BinaryOperator::*;
        let (left, right) = (self.value(&operands[0], scope), self.value(&operands[1], scope));
        let operands = [&left, &right].into_iter().flatten().cloned().collect();
        let result = match operator {
            And | Or => logical(operator == Or, left, right).map(Data::Bool),
            Eq | NotEq => {
                let (left, right) = (left?, right?);
                self.spend(left.size().min(right.size()))?;
                equal(&left, &right).map(|is_equal| Data::Bool(is_equal == (operator == Eq)))
            }
            _ => arithmetic(operator, &left?, &right?),
        };
        operation(operator.as_str(), result, operands, origin)
    }
}

/// The result of an operator or function. It remembers its operands even if it is unknown.
pub fn operation(name: &'static str, result: Outcome<Data>, operands: Vec<Traced>, origin: &Origin) -> Outcome<Traced> {
    let data = match result {
        Err(Stop::Unknown(unknown)) => Data::Unknown(unknown),
        other => other?,
    };
    let is_sensitive = operands.iter().any(Traced::has_sensitive);
    Ok(data.traced(origin.with_form(Form::Call { function: name, arguments: operands })).sensitive_if(is_sensitive))
}

/// One operand that is `decisive` settles the result. Current versions of the tools then ignore an error in the other.
fn logical(decisive: bool, left: Outcome<Traced>, right: Outcome<Traced>) -> Outcome<bool> {
    match [left, right].map(|operand| operand?.to_bool()) {
        [Ok(flag), _] | [_, Ok(flag)] if flag == decisive => Ok(decisive),
        [Err(unknown @ Stop::Unknown(_)), _] | [_, Err(unknown @ Stop::Unknown(_))] => Err(unknown),
        [Err(error), _] | [_, Err(error)] => Err(error),
        _ => Ok(!decisive),
    }
}

fn arithmetic(operator: BinaryOperator, left: &Traced, right: &Traced) -> Outcome<Data> {
    use BinaryOperator::*;
    let (left, right) = (left.to_number()?, right.to_number()?);
    Ok(match operator {
        Less => Data::Bool(left < right),
        LessEq => Data::Bool(left <= right),
        Greater => Data::Bool(left > right),
        GreaterEq => Data::Bool(left >= right),
        Plus => Data::Number(number::exactly(left, right, Decimal::checked_add)?),
        Minus => Data::Number(number::exactly(left, right, Decimal::checked_sub)?),
        Mul => Data::Number(number::multiply(left, right)?),
        Div => Data::Number(number::divide(left, right)?),
        _ => Data::Number(number::exactly(left, right, Decimal::checked_rem)?),
    })
}

/// Values of different types are never equal, so a list is not equal to `[]`.
pub fn equal(left: &Traced, right: &Traced) -> Outcome<bool> {
    match (&left.data, &right.data) {
        (Data::Unknown(unknown), _) | (_, Data::Unknown(unknown)) => Err(unknown.into()),
        (Data::List(_), Data::List(_)) | (Data::Map(_), Data::Map(_)) => {
            if !left.require_known()?.is_same(right.require_known()?) {
                return Ok(false);
            }
            let types = [left, right].map(Type::of);
            let is_type_uncertain = left.has_stored_collection()
                || right.has_stored_collection()
                || (types[0] != types[1]
                    && std::mem::discriminant(&types[0]) == std::mem::discriminant(&types[1])
                    && types.iter().any(Type::has_any));
            if is_type_uncertain {
                return Err(Stop::unsupported("a comparison that depends on types that it cannot see"));
            }
            Ok(types[0] == types[1])
        }
        _ => Ok(left.is_same(right)),
    }
}
