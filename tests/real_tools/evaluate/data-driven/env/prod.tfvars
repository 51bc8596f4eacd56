from_file     = "prod"
from_argument = []
apps = {
  wiki = { label = "Wiki", groups = ["sales", "ops", "sales"] }
  chat = { label = 42, sso = { url = "https://chat.example" } }
}
