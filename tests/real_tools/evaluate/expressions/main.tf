# What the expressions in cases.txt refer to.
variable "no_text" {
  type    = string
  default = null
}

variable "no_list" {
  type    = list(string)
  default = null
}

variable "empty_list" {
  type    = list(string)
  default = []
}

variable "numbers" {
  type    = map(number)
  default = { a = "1", b = 2.50 }
}

variable "anything" {
  type    = list(any)
  default = [{ a = 1 }, { a = "two" }]
}

variable "people" {
  type    = set(object({ name = string, age = optional(number, 30), tags = optional(set(string)) }))
  default = [{ name = "b", age = 9 }, { name = "a", extra = true }, { name = "c", age = 100, tags = ["y", "x", "y"] }]
}

variable "nested" {
  type = object({
    outer = optional(object({ inner = optional(string, "deep"), list = optional(list(object({ n = optional(number, 1) })), [{}]) }), {})
    unset = optional(object({ inner = optional(string, "unused") }))
    pair  = optional(tuple([string, bool]), [1, "true"])
    any   = optional(any, { free = [1] })
  })
  default = { outer = null }
}

variable "template" {
  default = "$${a}-$${upper(a)}"
}
