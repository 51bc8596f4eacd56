variable "from_default" { default = "default" }
variable "from_environment" { default = "default" }
variable "from_tfvars" {}
variable "from_json" {}
variable "from_auto" {}
variable "from_file" {}
variable "from_argument" { type = list(number) }
variable "raw_text" {}
variable "token" {
  type      = string
  sensitive = true
}
variable "apps" {
  type = map(object({
    label  = string
    groups = optional(set(string), [])
    sso    = optional(object({ enabled = optional(bool, true), url = optional(string) }), {})
  }))
}

locals {
  teams = merge([for name in fileset(path.module, "teams/*.yaml") : yamldecode(file(name))]...)
  staff = { for row in csvdecode(file("${path.module}/staff.csv")) : row.login => row }
  zones = yamldecode(templatefile("zones.yaml.tftpl", { workspace = terraform.workspace }))
  grants = flatten([
    for app, settings in var.apps : [for group in settings.groups : { key = "${app}/${group}", app = app, group = group }]
  ])
}

resource "terraform_data" "precedence" {
  input = [
    var.from_default, var.from_environment, var.from_tfvars, var.from_json, var.from_auto, var.from_file,
    var.from_argument, var.raw_text, "Bearer ${var.token}",
  ]
}

resource "terraform_data" "team" {
  for_each = local.teams
  input    = merge({ description = "The ${each.key} team", owners = [] }, each.value)
}

resource "terraform_data" "user" {
  for_each = local.staff
  input = {
    name  = title("${each.value.first} ${each.value.last}")
    title = coalesce(each.value.title, "Staff")
    team  = try(terraform_data.team[each.value.team].id, null)
  }
}

resource "terraform_data" "app" {
  for_each = var.apps
  input    = each.value
}

resource "terraform_data" "grant" {
  for_each = { for grant in local.grants : grant.key => grant }
  input    = [terraform_data.app[each.value.app].id, terraform_data.team[each.value.group].output.name]
}

resource "terraform_data" "zone" {
  count = length(local.zones)
  input = { priority = count.index + 1, zone = local.zones[count.index] }
}

resource "terraform_data" "none" {
  count = var.from_default == "other" ? 1 : 0
}

data "local_file" "staff" {
  filename = "${path.module}/staff.csv"
}

resource "terraform_data" "summary" {
  input = {
    zones = terraform_data.zone[*].id
    none  = one(terraform_data.none[*].id)
    teams = { for key, team in terraform_data.team : key => team.id }
    staff = data.local_file.staff.content_md5
  }
}
