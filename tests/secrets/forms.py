"""Ways to write a secret, and ways in which tools show what was written. The secret goes where the § is."""

import base64
import json
import random
import textwrap

BODY = textwrap.wrap(base64.b64encode(random.Random(1).randbytes(400)).decode(), 64)
KEY = ["-----BEGIN RSA PRIVATE" + " KEY-----", *BODY, "-----END RSA PRIVATE" + " KEY-----"]

# Each of these hides any value, be it a random token or a password that someone made up.
WRITTEN = [
    'const key = process.env.DB_PASSWORD || "§";',
    "const key = process.env['DB_PASSWORD'] ?? '§';",
    'const dbPassword = process.env.PG || process.env.DB || "§";',
    'const dbPassword =\n  process.env.PG ||\n  "§";',
    'password: config.get("pw") ?? `§`,',
    'password = local ? stored : "§"',
    'pw = os.getenv("DB_PASSWORD", "§")',
    'pw = os.environ.get(\n    "DB_PASSWORD",\n    "§",\n)',
    'pw = os.environ.get("DB_PASSWORD") or "§"',
    'SECRET_KEY = env("DJANGO_SK", default="§")',
    'password: SecretStr = SecretStr("§")',
    'password: str | None = Field(default="§")',
    'password = (\n    "§"\n)',
    'password = """§"""',
    'ENV.fetch("DB_PASSWORD") { "§" }',
    'let pw = env::var("DB_PASSWORD").unwrap_or("§".into());',
    'let pw = env::var("DB_PASSWORD").unwrap_or_else(|_| "§".to_string());',
    'const PASSWORD: &\'static str = "§";',
    'pw := cmp.Or(os.Getenv("DB_PASSWORD"), "§")',
    'var dbPassword string = "§"',
    'password := []byte("§")',
    'System.getenv().getOrDefault("DB_PASSWORD", "§");',
    'Optional.ofNullable(System.getenv("DB_PASSWORD")).orElse("§");',
    'val pw = System.getenv("DB_PASSWORD") ?: "§"',
    'source.setPassword("§");',
    "define('DB_PASSWORD', '§');",
    '#define WIFI_PASSWORD "§"',
    'char password[] = "§";',
    'if (password === "§") {',
    'run(["psql", "--password", "§"])',
    ': "${DB_PASSWORD:=§}"',
    "POSTGRES_PASSWORD: ${PG:-§}",
    "spring.datasource.password=${DB_PASSWORD:§}",
    'password: {{ .Values.password | default "§" }}',
    "- name: DB_PASSWORD\n  value: §",
    '{"name": "DB_PASSWORD", "value": "§"}',
    '<add key="DbPassword" value="§" />',
    'variable "db_password" {\n  type = string\n  default = "§"\n}',
    "<password>§</password>",
    "<key>Password</key>\n<string>§</string>",
    "password: >-\n  §",
    'Password:\t"§",',
    "machine example.org login ann password §",
    "requirepass §",
    'public string Password { get; set; } = "§";',
    'Sys.getenv("DB_PASSWORD", unset = "§")',
    '"ParameterKey": "DBPassword",\n"ParameterValue": "§"',
    'parser.add_argument("--password", type=str, default="§")',
    'pw = env["DB_PASSWORD"] if "CI" in env else "§"',
    'flag.StringVar(&pw, "password", "§", "for the database")',
    'Password string `env:"DB_PASSWORD" envDefault:"§"`',
    "my $pw = $ENV{DB_PASSWORD} // '§';",
    'requests.get(url, auth=("admin", "§"))',
    'echo "§" | docker login -u ann --password-stdin',
    'gh secret set DB_PASSWORD --body "§"',
    "keytool -list -storepass §",
    '<string name="db_password" translatable="false">§</string>',
    "| DB_PASSWORD | § |",
    "CREATE USER app WITH PASSWORD '§';",
    "CREATE USER app IDENTIFIED BY '§';",
    "mysql -u root -p§ shop",
    "docker login -u ann -p § example.org",
    "redis-cli -h cache -a § ping",
    'sql.Open("mysql", "app:§@tcp(db:3306)/shop")',
    "user: ann\npass: §",
    "{&quot;password&quot;:&quot;§&quot;}",
    "\\u0022password\\u0022:\\u0022§\\u0022",
    "postgres:\\/\\/app:§@db\\/shop",
    "?next=postgres%3A%2F%2Fapp%3A§%40db",
    "\\u001b[1mpassword\\u001b[0m=\\u001b[31m§\n",
]
# These say less, so the value has to look generated.
WRITTEN_TOKENS = [
    'const key = process.env.API_KEY || "§";',
    'token = os.getenv("T", "§")',
    'mistralKey: "§"',
    "API_KEY_EU=§",
    "AZURE_PAT=§",
    "Invalid API key provided: §",
    'credentials = "§"',
    "api_key:\n  §",
    "aws configure set aws_secret_access_key §",
    'req.Header.Set("X-Api-Key", "§")',
    'req.Header.Set("Authorization", "Token §")',
    "git clone https://§@example.org/a.git",
    "https://a.blob.core.windows.net/c?sv=1&sig=§",
    "https://b.example.org/o?X-Amz-Date=1&X-Amz-Signature=§",
]

# What each tool puts before line n.
MARGINS = {
    "plain": "",
    "Pi's diff, added": "+{n:3} ",
    "Pi's diff, removed": "-{n:3} ",
    "Pi's diff, context": " {n:3} ",
    "Pi's grep": "deploy/id_rsa:{n}: ",
    "Pi's grep, context": "deploy/app.conf-{n}- ",
    "Lean Context's read": "{n:4}| ",
    "Lean Context's search": "app.conf:{n} ",
    "Claude Code's read": "{n:6}→",
    "cat -n": "{n:6}\t",
    "grep -rn": "./deploy/app.conf:{n}:",
    "git diff, added": "+",
    "git diff, removed": "-",
    "comment": "# ",
    "comment in a diff": "+{n} // ",
    "quotation": "> ",
}


def with_margin(text: str, margin: str) -> str:
    return "\n".join(margin.format(n=n) + line for n, line in enumerate(text.split("\n"), 8))


def encodings(text: str) -> list[str]:
    """As it is, as a tool call's argument, and as JSON inside such an argument."""
    once = json.dumps({"content": text}, ensure_ascii=False, separators=(",", ":"))
    return [text, once, json.dumps({"arguments": once}, ensure_ascii=False)]


def shows(text: str, secret: str) -> bool:
    """Whether any eight characters in a row of `secret` are in `text`."""
    return any(secret[at : at + 8] in text for at in range(max(1, len(secret) - 7)))
