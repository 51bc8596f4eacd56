resource "terraform_data" "final" {}
resource "terraform_data" "keyed" { for_each = toset(["x", "y"]) }
resource "terraform_data" "gains_count" { count = 2 }
resource "terraform_data" "loses_count" {}
resource "terraform_data" "occupied" {}
resource "terraform_data" "imported" { for_each = toset(["i", "new"]) }
resource "terraform_data" "reader" { input = [terraform_data.final.id, terraform_data.keyed["y"].id] }

module "new" {
  source   = "./app"
  for_each = toset(["a", "c"])
}

module "listed" {
  source = "./app"
  count  = 1
}

moved {
  from = terraform_data.between
  to   = terraform_data.final
}

moved {
  from = terraform_data.renamed
  to   = terraform_data.between
}

moved {
  from = terraform_data.counted[0]
  to   = terraform_data.keyed["y"]
}

moved {
  from = terraform_data.into_module
  to   = module.listed[0].terraform_data.extra
}

moved {
  from = terraform_data.blocked
  to   = terraform_data.occupied
}

moved {
  from = module.old
  to   = module.new
}

moved {
  from = module.single
  to   = module.listed[0]
}

removed {
  from = terraform_data.forgotten
  lifecycle { destroy = false }
}

removed {
  from = module.forgotten
  lifecycle { destroy = false }
}

import {
  for_each = ["i"]
  to       = terraform_data.imported[each.value]
  id       = "id-${each.key}"
}
