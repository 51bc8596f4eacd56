variable "login" {}
variable "note" { default = "unused, since null is allowed" }

resource "terraform_data" "seat" {
  input = { login = var.login, note = var.note }
}

output "login" { value = upper(var.login) }
output "seat" { value = terraform_data.seat }
output "secret" {
  value     = "for ${var.login}"
  sensitive = true
}
