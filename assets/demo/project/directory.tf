resource "okta_group" "engineering" {
  name        = "Engineering"
  description = "Builds the shop and the roastery systems"
}

resource "okta_group" "support" {
  name        = "Support"
  description = "Answers customers"
}

resource "okta_group" "finance" {
  name        = "Finance"
  description = "Accounts and payroll"
}

resource "okta_group" "sales" {
  name        = "Sales"
  description = "Wholesale accounts"
}

resource "okta_group" "warehouse" {
  name        = "Warehouse"
  description = "Packs and ships orders"
}

resource "okta_group" "it_admins" {
  name        = "IT Admins"
  description = "Runs the identity systems"
}

resource "okta_group" "on_call" {
  name        = "On Call"
  description = "Carries the pager this week"
}

resource "okta_group" "contractors" {
  name        = "Contractors"
  description = "Outside staff with an end date"
}

resource "okta_group" "interns" {
  name        = "Interns"
  description = "Summer placements"
}

resource "okta_group_rule" "engineering" {
  name              = "Engineering by department"
  status            = "ACTIVE"
  expression_value  = "user.department == \"Engineering\""
  group_assignments = [okta_group.engineering.id]
}

resource "okta_group_rule" "sales" {
  name              = "Sales by department"
  status            = "ACTIVE"
  expression_value  = "user.department == \"Sales\""
  group_assignments = [okta_group.sales.id]
}

resource "okta_group_rule" "interns" {
  name              = "Interns by title"
  status            = "ACTIVE"
  expression_value  = "user.title == \"Intern\""
  group_assignments = [okta_group.interns.id]
}

resource "okta_group_memberships" "support" {
  group_id        = okta_group.support.id
  users           = [okta_user.support_lead.id, okta_user.support_agent.id]
  track_all_users = true
}

resource "okta_group_memberships" "it_admins" {
  group_id        = okta_group.it_admins.id
  users           = [okta_user.it_lead.id]
  track_all_users = true
}

resource "okta_group_memberships" "finance" {
  group_id        = okta_group.finance.id
  users           = [okta_user.finance_lead.id]
  track_all_users = true
}

resource "okta_group_memberships" "on_call" {
  group_id        = okta_group.on_call.id
  users           = [okta_user.platform_engineer.id]
  track_all_users = true
}
