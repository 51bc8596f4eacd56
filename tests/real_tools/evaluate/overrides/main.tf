variable "size" {
  type    = string
  default = "1"
}

locals {
  kept     = "base"
  replaced = "base"
}

resource "terraform_data" "base" {
  input            = "base"
  triggers_replace = [local.kept, local.replaced, local.from_json, var.size, var.literal]
}
