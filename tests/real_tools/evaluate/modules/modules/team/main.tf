variable "name" { type = string }
variable "members" {
  type     = list(string)
  default  = ["nobody"]
  nullable = false
}

resource "terraform_data" "this" {
  input = { name = var.name, folder = path.module, motto = chomp(file("${path.module}/motto.txt")) }
}

module "member" {
  source = "../member"
  count  = length(var.members)
  login  = var.members[count.index]
  note   = count.index == 0 ? terraform_data.this.id : null
}

output "id" { value = terraform_data.this.id }
output "logins" { value = module.member[*].login }
output "seats" { value = module.member[*].seat }
