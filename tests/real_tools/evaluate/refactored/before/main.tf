resource "terraform_data" "renamed" {}
resource "terraform_data" "counted" { count = 2 }
resource "terraform_data" "gains_count" {}
resource "terraform_data" "loses_count" { count = 2 }
resource "terraform_data" "into_module" {}
resource "terraform_data" "forgotten" { count = 1 }
resource "terraform_data" "dropped" {}
resource "terraform_data" "blocked" {}
resource "terraform_data" "occupied" {}

module "old" {
  source   = "./app"
  for_each = toset(["a", "b"])
}

module "single" { source = "./app" }
module "forgotten" { source = "./app" }
