module "team" {
  source   = "./modules/team"
  for_each = { ops = ["ann", "bo"], "a.b" = [], sales = null }
  name     = each.key
  members  = each.value
}

# These two use each other's outputs, which is no cycle.
module "left" {
  source = "./modules/member"
  login  = "left"
  note   = module.right.login
}

module "right" {
  source = "./modules/member"
  login  = "right"
  note   = module.left.login
}

resource "terraform_data" "report" {
  input = {
    ids    = { for key, team in module.team : key => team.id }
    logins = module.team["ops"].logins
    first  = module.team.ops.seats[0].id
    secret = module.left.secret
  }
}
