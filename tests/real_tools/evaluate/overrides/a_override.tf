variable "size" {
  type = number
}

locals {
  replaced = "first override"
}

resource "terraform_data" "base" {
  count = 2
  input = "first override"
}
